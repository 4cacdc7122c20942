"""This machine's cores, memory allocator and garbage collector."""

import contextlib
import gc
import os
from collections.abc import Iterator

# How `run` passes `--workers`: as a component's parameter it would be part of TFX's cache key.
WORKERS_VARIABLE = "TFX_VISION_WORKERS"
# Just under the most that glibc adapts to (mallopt(3), DEFAULT_MMAP_THRESHOLD_MAX).
_LARGE_BLOCK = 31 << 20


def usable_cores(least: int = 1) -> int:
    """A user's `--workers` counts for more than `least`."""
    if os.environ.get(WORKERS_VARIABLE):
        return int(os.environ[WORKERS_VARIABLE])
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(cores or 1, least)


def reuse_freed_pictures() -> None:
    """Stops each picture's buffer from going back to the kernel, to be faulted in again.

    Once glibc has seen a large block freed, it keeps smaller ones. A user's own settings stand.
    """
    bytes(_LARGE_BLOCK)


@contextlib.contextmanager
def loading() -> Iterator[None]:
    """Frameworks stay until the end, so collecting garbage among their objects only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def older_objects_frozen() -> Iterator[None]:
    """Each full garbage collection would walk all of Beam and TFX, stalling every worker."""
    already = gc.get_freeze_count()
    gc.freeze()
    try:
        yield
    finally:
        if not already:
            gc.unfreeze()
