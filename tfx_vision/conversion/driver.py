"""A conversion from start to end: plan, assign splits, run what is not done, commit."""

import contextlib
import errno
import os
import sys
from collections.abc import Sequence
from typing import Any

import msgspec

from tfx_vision import buckets, storage
from tfx_vision.console import reporting
from tfx_vision.conversion import commit
from tfx_vision.conversion.beam_args import (
    flag_value,
    require_reachable,
    with_package,
)
from tfx_vision.conversion.converter import converter_class
from tfx_vision.conversion.copies import Copies
from tfx_vision.conversion.estimate import require_space
from tfx_vision.conversion.jobs import Job, make_jobs
from tfx_vision.conversion.lane_process import Children
from tfx_vision.conversion.lanes import Piece
from tfx_vision.conversion.outcome import Outcome
from tfx_vision.conversion.parallelism import (
    are_worth_processes,
    early_children,
    lend_threads,
    usual_workers,
)
from tfx_vision.conversion.planning import Plan, Source, make_plan
from tfx_vision.conversion.runner import Runner
from tfx_vision.conversion.splits import Assignment, assign_splits
from tfx_vision.conversion.worker import run_job
from tfx_vision.conversion.workspace import Workspace
from tfx_vision.dataset import Dataset
from tfx_vision.errors import DataError, UsageError
from tfx_vision.machine import older_objects_frozen
from tfx_vision.schemas.options import Options, known_split, parse_options
from tfx_vision.schemas.tasks import get_task
from tfx_vision.schemas.tfdv import build_schema, schema_text


class GraphOnly(UsageError):
    """Beam's own `--dry_run` built the job graph and ran nothing."""

    exit_status = 0


def convert(
    task: str,
    input: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    beam_args: Sequence[str] = (),
    progress: bool = False,
    **options: Any,
) -> Dataset:
    """Converts raw data to a dataset folder. `options` are the command's, with underscores.

    Running it again converts only what changed. Raises UsageError or DataError.
    """
    parsed = parse_options(get_task(task).options, options)
    sources = [Source(storage.absolute(input))]
    with reporting(sys.stderr) if progress else contextlib.nullcontext():
        return convert_sources(task, sources, storage.absolute(out), parsed, beam_args)


@older_objects_frozen()
def convert_sources(
    task: str,
    sources: Sequence[Source],
    out: str,
    options: Options,
    beam_args: Sequence[str],
    plan: Plan | None = None,
) -> Dataset:
    """`plan` spares listing the sources again."""
    beam_args = with_package(beam_args)
    require_reachable(beam_args, [out, *(source.path for source in sources)])
    buckets.configure(beam_args)
    plan = plan or make_plan(task, sources, options)
    workspace = Workspace(out)
    children = Children([run_job.__module__, converter_class(task).__module__])
    runner = Runner(workspace, beam_args, options.workers or usual_workers(plan.items), children)
    try:
        with workspace.held():
            if runner.shares_work:
                children.start(early_children(plan.items, runner.workers))
            return _convert(
                plan, workspace, runner, graph_only=bool(flag_value(beam_args, "dry_run"))
            )
    except (OSError, RuntimeError) as error:
        # Beam passes a worker's error on as text.
        if any(
            os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        ):
            raise DataError(
                f"The disk that holds {out} is full. Make room and run the same command: finished "
                "shards are kept, and so is any earlier dataset."
            ) from None
        raise
    finally:
        children.dismiss()


def _convert(plan: Plan, workspace: Workspace, runner: Runner, graph_only: bool) -> Dataset:
    previous = commit.check_out(workspace)
    commit.claim(workspace)
    storage.write_bytes(workspace.scratch("recipe"), msgspec.msgpack.encode(plan.recipe))
    outcome, barren, twinned = Outcome(plan), set[str](), set[str]()
    copies = Copies(workspace, runner.spread)
    while True:
        _require_few_rejects(outcome, workspace)
        assignment = assign_splits(plan, previous.moved_groups if previous else {}, barren, twinned)
        wanted = {split for split, items in assignment.items.items() if items}
        dropped = {} if graph_only else copies.drop(assignment)
        outcome = _run_jobs(plan, plan_jobs(plan, assignment), workspace, runner, graph_only)
        # A drawn split can turn out empty only now. Another group then moves there.
        productive = outcome.productive_groups()
        empty = wanted - productive.keys()
        if not {group for group, split in assignment.drawn.items() if split in empty} - barren:
            break
        # All that is known at once: a round for each useless group would take quadratic time.
        barren |= assignment.drawn.keys() - set().union(*productive.values())
        twinned = copies.twinned_groups(plan.items)
    _require_few_rejects(outcome, workspace)
    manifest = outcome.manifest(assignment, dropped)
    if not manifest.splits:
        raise DataError(outcome.failure(commit.record_failure(workspace, outcome.rejects())))
    schema = schema_text(build_schema(manifest.task, plan.options, manifest.labels))
    return commit.commit(
        workspace, manifest, previous, schema, outcome.rejects(), outcome.receipts.keys()
    )


def _require_few_rejects(outcome: Outcome, workspace: Workspace) -> None:
    if outcome.rejects_left < 0:
        raise DataError(outcome.failure(commit.record_failure(workspace, outcome.rejects())))


def plan_jobs(plan: Plan, assignment: Assignment) -> list[Job]:
    prefixes = {
        known_split(s) or s: prefix for s, prefix in (plan.options.shard_prefix or {}).items()
    }
    work_per_byte = converter_class(plan.recipe.task)(plan.recipe).work_per_byte
    return [
        job
        for split, items in assignment.items.items()
        for job in make_jobs(plan.recipe, split, prefixes.get(split, split), items, work_per_byte)
    ]


def _run_jobs(
    plan: Plan, jobs: list[Job], workspace: Workspace, runner: Runner, graph_only: bool
) -> Outcome:
    outcome = Outcome(plan, jobs, commit.finished_jobs(workspace, jobs))
    _require_few_rejects(outcome, workspace)
    pending = [job for job in jobs if job.key not in outcome.receipts]
    require_space(plan.recipe, [item for job in pending for item in job.items], workspace.out)
    commit.discard_receipts(workspace, pending)
    if runner.is_local:
        lend_threads(pending, runner.workers)
    runner.rejects_allowed = outcome.rejects_left
    pieces = [Piece(msgspec.msgpack.encode(job), job.size) for job in pending]
    runner.spread(run_job, pieces, "Converting", runner.is_local and are_worth_processes(pending))
    if graph_only:
        raise GraphOnly("Built the job graph. Nothing ran, and nothing was committed.")

    outcome.receipts = {**outcome.receipts, **commit.finished_jobs(workspace, pending)}
    if len(outcome.receipts) < len(jobs):
        if not runner.stopped:
            raise workspace.unfinished()
        listed_in = commit.record_failure(workspace, outcome.rejects())
        raise DataError(
            f"Stopped early: over {plan.options.max_reject_fraction:.1%} of the items are "
            f"rejected. Those found so far are in {listed_in}. Mend them, or raise "
            "--max-reject-fraction; finished shards are kept for the rerun."
        )
    return outcome
