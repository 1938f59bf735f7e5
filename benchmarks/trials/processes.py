"""Running work in other processes, and looking at a store's files from outside."""

import contextlib
import multiprocessing
import os
import pickle
import subprocess
import sys
import traceback

_FORKING = multiprocessing.get_context("fork")
_PATIENCE_SECONDS = 900

_READ_FILES = """
import pathlib, pickle, sys
folder = pathlib.Path(sys.argv[1])
files = {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}
pickle.dump(files, sys.stdout.buffer)
"""

Barrier, Event = _FORKING.Barrier, _FORKING.Event


class Child:
    """A call in a forked process. Leaving a `with` block kills it, if it is still running."""

    def __init__(self, call, *arguments):
        self._answers, sender = _FORKING.Pipe(duplex=False)
        self._process = _FORKING.Process(target=_answer, args=(sender, call, arguments))
        self._process.start()
        sender.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()

    def result(self, seconds=_PATIENCE_SECONDS):
        """What the call returned. If it raised, so does this."""
        if not self._answers.poll(seconds):
            raise TimeoutError("The child process hangs.")
        try:
            failure, value = self._answers.recv()
        except EOFError:
            self._process.join()
            raise EOFError(f"The child process ended with {self._process.exitcode}.") from None
        self._process.join()
        if failure:
            raise RuntimeError(f"The child process failed:\n{failure}")
        return value

    def has_ended(self):
        return self._answers.poll()

    def send(self, signal):
        if self.has_ended():
            self.result()  # This raises what ended it.
        os.kill(self._process.pid, signal)

    def kill(self):
        """SIGKILL."""
        self._process.kill()
        self._process.join()


def elsewhere(call, *arguments):
    with Child(call, *arguments) as child:
        return child.result()


def together(call, count):
    """The results of `call(0)`, `call(1)` and so on, started at one moment in a process each."""
    barrier = Barrier(count)

    def start(index):
        barrier.wait()
        return call(index)

    with contextlib.ExitStack() as running:
        children = [running.enter_context(Child(start, index)) for index in range(count)]
        return [child.result() for child in children]


def files(folder):
    """The bytes of each file under *folder*.

    A new interpreter reads them, as a fork would close our connections and so empty the log.
    """
    command = [sys.executable, "-I", "-S", "-c", _READ_FILES, str(folder)]
    return pickle.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def _answer(sender, call, arguments):
    try:
        sender.send((None, call(*arguments)))
    except BaseException:
        sender.send((traceback.format_exc(), None))
