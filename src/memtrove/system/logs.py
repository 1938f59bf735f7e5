"""How the store tells whoever runs it what goes on. It logs no memory and no query itself."""

import logging
import warnings

from memtrove.errors import MemtroveWarning

log = logging.getLogger("memtrove.store")
log.addHandler(logging.NullHandler())  # without a set-up, a warning would be printed twice


def warn(message: str) -> None:
    """Log *message*, and issue it as a `MemtroveWarning`, which Python shows only once."""
    log.warning("%s", message)
    warnings.warn(message, MemtroveWarning, stacklevel=3)
