"""Running lanes on Beam. Beam carries places in a plan file, never pixels."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.worker import statesampler

from tfx_vision.conversion.beam_args import IN_PROCESS_RUNNER, flag_value, is_local
from tfx_vision.conversion.lanes import Lane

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


def run_on_beam(
    work: Callable[[Lane], int],
    lanes: Sequence[Lane],
    title: str,
    beam_args: Sequence[str],
    workers: int,
) -> None:
    pipeline = beam.Pipeline(options=_options(beam_args, min(len(lanes), workers)))
    pipeline | title >> RunLanes(work, lanes, is_local(beam_args))
    try:
        pipeline.run().wait_until_finish()
    except RuntimeError as error:
        # A single lane runs on this thread, where Beam wraps Ctrl-C like any other error.
        if isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise


def _options(beam_args: Sequence[str], threads: int) -> Any:
    if is_local(beam_args):
        defaults = [f"--direct_num_workers={threads}", "--no_pipeline_type_check"]
        return PipelineOptions([*defaults, *beam_args, f"--runner={IN_PROCESS_RUNNER}"])
    # Dask would put 128 lanes in one task.
    is_dask = "dask" in (flag_value(beam_args, "runner") or "").lower()
    return PipelineOptions(["--dask_partition_size=1"] * is_dask + list(beam_args))
