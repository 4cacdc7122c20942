"""A lane in a process of its own, for many small items: there, threads would queue for the GIL.

Beam's own `multi_processing` would spend seconds importing Beam in each worker; this imports none.
"""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from tfx_vision.conversion.lanes import Lane, LaneWork, stop_lanes


@contextlib.contextmanager
def in_child_processes(work: LaneWork, lanes: Sequence[Lane]) -> Iterator[None]:
    """Runs the lanes beside the block, and waits for them at its end."""
    with ThreadPoolExecutor(len(lanes) or 1) as pool:
        children = [pool.submit(_run_child, work, lane) for lane in lanes]
        try:
            yield
        except BaseException:
            if children:
                stop_lanes(work.workspace)
            raise
    for child in children:
        child.result()


def _run_child(work: LaneWork, lane: Lane) -> None:
    command = [sys.executable, "-m", __name__]
    # The child must import the same copy of the package as we did.
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "OPENBLAS_NUM_THREADS": "1",
    }
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stderr=pipe, env=environment) as child:
        assert child.stdin and child.stderr
        pickle.dump((work, lane), child.stdin)
        child.stdin.flush()
        log = child.stderr.read().decode(errors="replace")
    if child.returncode:
        raise RuntimeError(f"A worker ended with status {child.returncode}:\n{log[-4000:]}")


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    lane_work, own_lane = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    lane_work(own_lane)
    # Before the parent closes our input, which the thread above takes for its death.
    os._exit(0)
