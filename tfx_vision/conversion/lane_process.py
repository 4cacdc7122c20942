"""A lane in a process of its own, for many small items: there, threads would queue for the GIL.

Beam's own `multi_processing` would spend seconds importing Beam in each worker; this imports none.
"""

import os
import pickle
import subprocess
import sys
import threading
from dataclasses import dataclass

from tfx_vision.conversion.lanes import Lane, LaneWork

# One lane stays in this process, and works while the others start.
_LANE_HERE = 0


@dataclass(frozen=True)
class InChildProcess:
    work: LaneWork

    def __call__(self, lane: Lane) -> int:
        if lane[0] == _LANE_HERE:
            return self.work(lane)
        command = [sys.executable, "-m", __name__]
        # The child must import the same copy of the package as we did.
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "OPENBLAS_NUM_THREADS": "1",
        }
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stderr=pipe, env=environment) as child:
            assert child.stdin and child.stderr
            pickle.dump((self.work, lane), child.stdin)
            child.stdin.flush()
            log = child.stderr.read().decode(errors="replace")
        if child.returncode:
            raise RuntimeError(f"A worker ended with status {child.returncode}:\n{log[-4000:]}")
        return lane[0]


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    lane_work, own_lane = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    lane_work(own_lane)
    # Before the parent closes our input, which the thread above takes for its death.
    os._exit(0)
