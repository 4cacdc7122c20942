"""Running lanes on Beam. Beam carries places in a plan file, never pixels."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import apache_beam as beam
import cv2
import msgspec
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.worker import statesampler

from tfx_vision import storage
from tfx_vision.console import progress_bar
from tfx_vision.conversion.beam_args import IN_PROCESS_RUNNER, flag_value, is_local
from tfx_vision.conversion.lane_process import in_child_processes
from tfx_vision.conversion.lanes import STOP, Lane, LaneWork, Piece, Progress, Step, stop_lanes
from tfx_vision.conversion.workspace import Workspace

# Keeps the job graph small whatever the input, and is more than a cluster has cores to fill.
_MOST_LANES = 4096
# A short conversion runs to its end, so that all of its rejects are listed.
_PATIENCE_SECONDS = 30
_LANES_BESIDE_CHILDREN = 1

# Beam warns that in-memory workers are only threads. Ours release the GIL, so threads are what we
# want, and this mode has them without the gRPC server that `multi_threading` starts.
logging.getLogger(IN_PROCESS_RUNNER.rpartition(".")[0] + ".fn_runner").addFilter(
    lambda record: "desired worker parallelism" not in str(record.msg)
)


def _run_lane(lane: Lane, work: Callable[[Lane], int]) -> int:
    return work(lane)


def _keyed_lanes(_: bytes, lanes: Sequence[Lane]) -> Iterable[tuple[int, Lane]]:
    return enumerate(lanes)


def _run_keyed(keyed: tuple[int, Iterable[Lane]], work: Callable[[Lane], int]) -> list[int]:
    # Beam's timer for metrics, which nobody reads here, takes up to 0.2 s to stop later on.
    if timer := statesampler.get_current_tracker():
        timer.stop()
    return [work(lane) for lane in keyed[1]]


class RunLanes(beam.PTransform):
    """Spreads lanes over the workers, through a shuffle so that no runner fuses them into one."""

    def __init__(self, work: Callable[[Lane], int], lanes: Sequence[Lane], is_local: bool) -> None:
        super().__init__()
        self._work, self._lanes, self._is_local = work, lanes, is_local

    def expand(self, begin: Any) -> Any:
        if self._is_local:
            # What `Create` does, in a third of the steps. Beam takes 20 ms to set each one up.
            lanes = begin | beam.Impulse() | beam.FlatMap(_keyed_lanes, self._lanes)
            return lanes | beam.GroupByKey() | "Work" >> beam.Map(_run_keyed, self._work)
        lanes = begin | "Lanes" >> beam.Create(self._lanes, reshuffle=True)
        return lanes | "Work" >> beam.Map(_run_lane, self._work)


class Runner:
    def __init__(self, workspace: Workspace, beam_args: Sequence[str], workers: int) -> None:
        self._workspace, self._beam_args = workspace, list(beam_args)
        self.workers = workers
        self.is_local = is_local(beam_args)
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
        # Beam's local runner deals elements out once, so lanes take work from each other instead.
        shared = self.is_local and not storage.is_remote(self._workspace.out)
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
            # The children load their libraries while Beam sets its graph up.
            with in_child_processes(work, lanes[here:]):
                pipeline = beam.Pipeline(options=self._options(here))
                pipeline | title >> RunLanes(work, lanes[:here], self.is_local)
                pipeline.run().wait_until_finish()
        except KeyboardInterrupt:
            stop_lanes(self._workspace)
            raise
        except RuntimeError as error:
            # A single lane runs on this thread, where Beam wraps Ctrl-C like any other error.
            if isinstance(error.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise
        finally:
            finished.set()
            watcher.join()
            cv2.setNumThreads(opencv_threads)

    @property
    def stopped(self) -> bool:
        return storage.exists(self._workspace.scratch(STOP))

    def _options(self, lanes: int) -> Any:
        if self.is_local:
            defaults = [
                f"--direct_num_workers={min(lanes, self.workers)}",
                "--no_pipeline_type_check",
            ]
            return PipelineOptions([*defaults, *self._beam_args, f"--runner={IN_PROCESS_RUNNER}"])
        # Dask would put 128 lanes in one task.
        is_dask = "dask" in (flag_value(self._beam_args, "runner") or "").lower()
        return PipelineOptions(["--dask_partition_size=1"] * is_dask + self._beam_args)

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


def configure_file_systems(beam_args: Sequence[str]) -> None:
    """Lets the driver reach the object stores that the workers do, such as `--s3_endpoint_url`."""
    FileSystems.set_options(PipelineOptions(list(beam_args)))
