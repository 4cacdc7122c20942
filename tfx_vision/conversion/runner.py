"""Spreading pieces of work over lanes, and watching their progress."""

import threading
import time
import uuid
from collections.abc import Sequence

import cv2
import msgspec

from tfx_vision import storage
from tfx_vision.console import progress_bar
from tfx_vision.conversion.beam_args import is_local
from tfx_vision.conversion.lane_process import Children
from tfx_vision.conversion.lanes import STOP, LaneWork, Piece, Progress, Step, stop_lanes
from tfx_vision.conversion.workspace import Workspace
from tfx_vision.machine import loading

# Keeps the job graph small whatever the input, and is more than a cluster has cores to fill.
_MOST_LANES = 4096
# A short conversion runs to its end, so that all of its rejects are listed.
_PATIENCE_SECONDS = 30
_LANES_BESIDE_CHILDREN = 1


class Runner:
    def __init__(
        self, workspace: Workspace, beam_args: Sequence[str], workers: int, children: Children
    ) -> None:
        self._workspace, self._beam_args, self._children = workspace, beam_args, children
        self.workers = workers
        self.is_local = is_local(beam_args)
        # Beam's local runner deals elements out once, so lanes take work from each other instead.
        self.shares_work = self.is_local and not storage.is_remote(workspace.out)
        self.rejects_allowed = float("inf")

    def spread(
        self, step: Step, pieces: Sequence[Piece], title: str, in_processes: bool = False
    ) -> None:
        if not pieces:
            return
        stage, spans, offset = uuid.uuid4().hex[:8], [], 0
        with storage.create(self._workspace.scratch(stage, "plan")) as plan:
            for piece in sorted(pieces, key=lambda piece: -piece.size):
                plan.write(piece.payload)
                spans.append((offset, len(piece.payload)))
                offset += len(piece.payload)
        shared = self.shares_work
        count = min(len(spans), self.workers if shared else _MOST_LANES)
        lanes = [(number, spans if shared else spans[number::count]) for number in range(count)]

        finished = threading.Event()
        total = sum(piece.size for piece in pieces)
        watcher = threading.Thread(
            target=self._watch, args=(stage, title, total, finished), daemon=True
        )
        opencv_threads = cv2.getNumThreads()
        watcher.start()
        try:
            work = LaneWork(step, self._workspace, stage, shared)
            here = _LANES_BESIDE_CHILDREN if in_processes and shared else count
            with self._children.running(work, lanes[here:]):
                # Beam takes seconds to import, which the children can spend on their work.
                with loading():
                    from tfx_vision.conversion.beam_lanes import run_on_beam

                run_on_beam(work, lanes[:here], title, self._beam_args, self.workers)
        except KeyboardInterrupt:
            stop_lanes(self._workspace)
            raise
        finally:
            finished.set()
            watcher.join()
            cv2.setNumThreads(opencv_threads)

    @property
    def stopped(self) -> bool:
        return storage.exists(self._workspace.scratch(STOP))

    def _watch(self, stage: str, title: str, total: int, finished: threading.Event) -> None:
        folder = self._workspace.scratch(stage, "progress")
        lanes: dict[str, tuple[int, Progress]] = {}
        started = time.monotonic()
        with progress_bar(title, total, unit="B", unit_scale=True) as bar:
            while not finished.wait(30 if storage.is_remote(folder) else 0.5):
                for file in storage.list_files(folder):
                    if (
                        not file.path.endswith(".tmp")
                        and lanes.get(file.path, (None,))[0] != file.stamp
                    ):
                        report = msgspec.msgpack.decode(
                            storage.read_bytes(file.path), type=Progress
                        )
                        lanes[file.path] = file.stamp, report
                reports = [report for _, report in lanes.values()]
                bar.set_postfix_str(f"{sum(r.records for r in reports):,} records", refresh=False)
                bar.update(min(sum(r.size for r in reports), total) - bar.n)
                hopeless = sum(r.bad for r in reports) > self.rejects_allowed
                if hopeless and time.monotonic() - started > _PATIENCE_SECONDS:
                    stop_lanes(self._workspace)
