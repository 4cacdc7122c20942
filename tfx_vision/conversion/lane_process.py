"""A lane in a process of its own, for many small items: there, threads would queue for the GIL.

Beam's own `multi_processing` would spend seconds importing Beam in each worker; this imports none.
"""

import contextlib
import importlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from tfx_vision.conversion.lanes import Lane, LaneWork, stop_lanes


class Children:
    """Processes that each run one lane. They load `modules` before they are given it."""

    def __init__(self, modules: Sequence[str]) -> None:
        self._modules = modules
        self._waiting: list[subprocess.Popen[bytes]] = []

    def start(self, count: int) -> None:
        """Until that many are waiting."""
        command = [sys.executable, "-m", __name__, *self._modules]
        # A child must import the same copy of the package as we did.
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "OPENBLAS_NUM_THREADS": "1",
        }
        pipe = subprocess.PIPE
        while len(self._waiting) < count:
            self._waiting.append(
                subprocess.Popen(command, stdin=pipe, stderr=pipe, env=environment)
            )

    def dismiss(self) -> None:
        """Ends those that were never given a lane."""
        while self._waiting:
            with self._waiting.pop() as child:
                child.kill()

    @contextlib.contextmanager
    def running(self, work: LaneWork, lanes: Sequence[Lane]) -> Iterator[None]:
        """Runs the lanes beside the block, and waits for them at its end."""
        self.start(len(lanes))
        with ThreadPoolExecutor(len(lanes) or 1) as pool:
            runs = [pool.submit(_run_in, self._waiting.pop(), work, lane) for lane in lanes]
            try:
                yield
            except BaseException:
                if runs:
                    stop_lanes(work.workspace)
                raise
        for run in runs:
            run.result()


def _run_in(child: subprocess.Popen[bytes], work: LaneWork, lane: Lane) -> None:
    with child:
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
    for module in sys.argv[1:]:
        importlib.import_module(module)
    lane_work, own_lane = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    lane_work(own_lane)
    # Before the parent closes our input, which the thread above takes for its death.
    os._exit(0)
