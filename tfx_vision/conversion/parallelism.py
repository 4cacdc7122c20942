"""How one machine's cores are shared among jobs: threads within a job, and processes or not."""

import contextlib
import math
from collections.abc import Sequence

from tfx_vision import storage
from tfx_vision.conversion.converter import blaming
from tfx_vision.conversion.jobs import Job
from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Item
from tfx_vision.layouts.tree import suffix_of
from tfx_vision.machine import usable_cores
from tfx_vision.media.video import VIDEO_SUFFIXES, read_header
from tfx_vision.storage import File

_MOST_THREADS = 16
# A process takes about as long to start as threads lose, waiting for the GIL, on this many.
_FILES_WORTH_PROCESSES, _FRAMES_WORTH_PROCESSES = 1000, 4000
# Larger frames spend nearly all their time in codecs, which release the GIL.
_SMALL_FRAME_PIXELS = 480 * 640
# A small object takes far longer to arrive than to convert. More lanes would queue for the GIL.
_WAITING_LANES, _SMALL_OBJECT_BYTES = 8, 1 << 20


def usual_workers(items: Sequence[Item]) -> int:
    files = [file for item in items for file in item.files]
    is_remote = bool(files) and storage.is_remote(files[0].path)
    mostly_waits = is_remote and _typical(files).size <= _SMALL_OBJECT_BYTES
    return usable_cores(_WAITING_LANES if mostly_waits else 1)


def _typical(files: Sequence[File]) -> File:
    return sorted(files, key=lambda file: file.size)[len(files) // 2]


def lend_threads(jobs: Sequence[Job], workers: int) -> None:
    """Jobs start largest first. Threads cost some work, so only those beside idle cores get them.

    These are the very large jobs, and those of a last wave that is not full.
    """
    total = sum(job.size for job in jobs) or 1
    in_full_waves = len(jobs) - len(jobs) % workers
    for place, job in enumerate(sorted(jobs, key=lambda job: -job.size)):
        wanted = max(math.ceil(2 * workers * job.size / total), 1 + (place >= in_full_waves))
        job.threads = min(wanted, workers, _MOST_THREADS)


def early_children(items: Sequence[Item], workers: int) -> int:
    """How many processes to start while there is still planning to do."""
    if not items or storage.is_remote(items[0].main_path):
        return 0
    return min(workers - 1, len(items) // _FILES_WORTH_PROCESSES)


def are_worth_processes(jobs: Sequence[Job]) -> bool:
    files = [file for job in jobs for item in job.items for file in item.files]
    # Only Beam's own workers know its file system options.
    if not files or storage.is_remote(files[0].path):
        return False
    if len(files) >= _FILES_WORTH_PROCESSES:
        return True
    typical = _typical(files)
    if len(jobs) > 1 and suffix_of(typical.path) in VIDEO_SUFFIXES:
        with contextlib.suppress(BadItem), blaming(typical.path):
            header = read_header(typical.path)
            many = header.frames * len(files) >= _FRAMES_WORTH_PROCESSES
            return many and header.frame_pixels <= _SMALL_FRAME_PIXELS
    return False
