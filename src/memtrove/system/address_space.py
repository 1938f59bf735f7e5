"""Checks for room under `ulimit -v` before native code runs, since that aborts if it finds none.

Near the limit, glibc's `malloc` is set to one arena for the whole process.
"""

import contextlib
import os
import sys

from memtrove.errors import BackendError

_MEGABYTE = 1024 * 1024
_USUAL_MEGABYTES = 192
"""Enough for tantivy's writer, or for loading and running a small model."""
_ARENAS_MEGABYTES = 1024
"""glibc reserves 64 MB for each new thread while it can, and native code starts about ten."""
_M_ARENA_MAX = -8
_NUMPY_MEGABYTES, _MEGABYTES_PER_BLAS_THREAD, _MOST_BLAS_THREADS = 80, 42, 64


def require(purpose: str, more_bytes: int = 0) -> None:
    """Raise `BackendError` unless there is room for *purpose*. Without a limit it costs nothing."""
    _require(purpose, _USUAL_MEGABYTES + more_bytes // _MEGABYTE)
    if not _has_room(_USUAL_MEGABYTES + more_bytes // _MEGABYTE + _ARENAS_MEGABYTES):
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)  # New threads share what is reserved.


def require_for_numpy() -> None:
    """Importing numpy starts OpenBLAS, which reserves memory for a thread on each core."""
    if "numpy" not in sys.modules and _limit():
        chosen = os.environ.get("OPENBLAS_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
        threads = min(len(os.sched_getaffinity(0)), _MOST_BLAS_THREADS)
        threads = min(threads, int(chosen) or threads) if chosen.isdecimal() else threads
        megabytes = _NUMPY_MEGABYTES + threads * _MEGABYTES_PER_BLAS_THREAD
        _require(f"Loading numpy with OPENBLAS_NUM_THREADS={threads}", megabytes)


def is_limited() -> bool:
    return bool(_limit())


def _require(purpose: str, megabytes: int) -> None:
    if not _has_room(megabytes):
        raise BackendError(
            f"{purpose} needs about {megabytes:,} MB of free address space, and this process's "
            f"limit of {_limit() // _MEGABYTE:,} MB leaves less. Raise the limit (ulimit -v)."
        )


def _has_room(megabytes: int) -> bool:
    if _limit():
        import mmap

        try:
            mmap.mmap(-1, megabytes * _MEGABYTE, flags=mmap.MAP_PRIVATE, prot=0).close()
        except OSError:
            return False
    return True


def _limit() -> int:
    """In bytes, or zero if there is none. Only Linux enforces one."""
    if sys.platform != "linux":
        return 0
    import resource

    return max(resource.getrlimit(resource.RLIMIT_AS)[0], 0)
