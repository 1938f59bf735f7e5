"""Serves an ASGI application on a free loopback port, from a thread of the test's process."""

import contextlib
import threading

from memtrove.integrations.listening import LOOPBACK, Listener


@contextlib.contextmanager
def serving(app):
    """Gives the server's URL. The port is open already, so a client may connect at once."""
    listener = Listener.open(LOOPBACK, 0)
    server = listener.server(app)
    thread = threading.Thread(target=server.run, args=([listener.socket],))
    url = listener.url
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join()
        listener.socket.close()
