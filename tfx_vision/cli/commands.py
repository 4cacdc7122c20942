"""One function for each command. Each imports what it needs, so that the others start fast."""

import json
import time
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from tfx_vision import buckets, storage
from tfx_vision.cli import summaries
from tfx_vision.console import readable_size, say
from tfx_vision.dataset import Dataset, open_dataset
from tfx_vision.errors import UsageError
from tfx_vision.extras import require_tfx
from tfx_vision.machine import loading
from tfx_vision.schemas.options import Options, parse_options, split_options
from tfx_vision.schemas.tasks import get_task, task_module
from tfx_vision.schemas.training import TrainingOptions, parse_training

if TYPE_CHECKING:
    from tfx_vision.validation.validate import Validation


def _print(lines: Iterable[str]) -> None:
    print("\n".join(lines))


def _conversion_options(args: Namespace) -> Options:
    return parse_options(
        get_task(args.task).options, split_options(TrainingOptions, args.options)[1]
    )


def _dry_run(args: Namespace) -> int:
    from tfx_vision.conversion.estimate import estimate
    from tfx_vision.conversion.planning import Source, make_plan
    from tfx_vision.conversion.splits import assign_splits

    buckets.configure(args.beam_args)
    plan = make_plan(args.task, [Source(args.input)], _conversion_options(args))
    assignment = assign_splits(plan, {})
    print(f"Would convert {storage.absolute(args.input)}: {args.task}, layout {plan.recipe.layout}")
    for split, items in sorted(
        assignment.items.items(), key=lambda pair: (pair[0] != "train", pair[0])
    ):
        guess, groups = estimate(plan.recipe, items, probes=16), len({item.group for item in items})
        print(
            f"  {split:<6} {summaries.plural(len(items), 'source')} in "
            f"{summaries.plural(groups, 'group')}: "
            f"about {summaries.plural(guess.records, 'record')}, {readable_size(guess.size)}"
        )
    notes = (
        [f"{what}: {count:,}" for what, count in (+plan.found.counts).items()]
        + plan.found.notes
        + assignment.notes
    )
    if rejects := plan.found.rejects:
        notes += [
            f"{len(rejects):,} rejected before decoding:",
            *(f"  {reject}" for reject in rejects[:8]),
        ]
    _print([*(f"  {note}" for note in notes), "Nothing was written."])
    return 0


def convert(args: Namespace) -> int:
    if args.dry_run:
        return _dry_run(args)
    started, options = time.monotonic(), _conversion_options(args)
    with loading():
        from tfx_vision.conversion.driver import convert_sources
        from tfx_vision.conversion.planning import Source

    sources = [Source(storage.absolute(args.input))]
    dataset = convert_sources(
        args.task, sources, storage.absolute(args.out), options, args.beam_args
    )
    _print([*summaries.dataset_lines(dataset), f"Done in {time.monotonic() - started:.1f} s."])
    return 0


def run(args: Namespace) -> int:
    parse_training(args.options, storage.absolute(args.out))
    if args.dry_run:
        return _dry_run(args)
    require_tfx("tfx-vision run")
    started = time.monotonic()
    _conversion_options(args)
    if not storage.is_remote(args.input) and not storage.exists(storage.absolute(args.input)):
        raise UsageError(f"{storage.absolute(args.input)} does not exist. Check the path.")
    say("Loading TFX")
    with loading():
        from tfx_vision import pipelines

    result = pipelines.run(
        args.task, args.input, args.out, beam_args=args.beam_args, **args.options
    )
    _print(
        [
            "",
            *summaries.dataset_lines(result.dataset),
            str(result.verdict),
            *summaries.training_lines(result.metrics),
        ]
    )
    if result.cached:
        print(f"Unchanged, so taken from the cache: {', '.join(result.cached)}")
    _print([f"Model   {result.model}", f"Logs    {result.logs}", f"Report  {result.report}"])
    print(f"Done in {time.monotonic() - started:.0f} s.")
    return 0


def demo(args: Namespace) -> int:
    require_tfx("tfx-vision demo")
    out = Path(args.out or f"tfx-vision-demo/{args.task}")
    sample = task_module("samples", args.task)
    say(f"Generating sample data in {out / 'sample-data'}")
    args.input, args.out, args.dry_run = str(sample.write(out / "sample-data")), str(out), False
    args.options = getattr(sample, "RUN_OPTIONS", {})
    return run(args)


def compile(args: Namespace) -> int:
    require_tfx("tfx-vision compile")
    if not args.options.get("output"):
        raise UsageError("Give --output FILE.yaml: where to write the pipeline spec.")
    if args.config and storage.absolute(args.config) == storage.absolute(args.options["output"]):
        raise UsageError(f"{args.config} is the --config file. Give --output another name.")
    with loading():
        from tfx_vision import pipelines

    pipelines.compile_pipeline(
        args.task, args.input, args.out, beam_args=args.beam_args, **args.options
    )
    print(f"Wrote {storage.absolute(args.options['output'])}")
    if local := [path for path in (args.input, args.out) if not storage.is_remote(path)]:
        print(
            f"Every step must see {' and '.join(map(storage.absolute, local))}: "
            "mount a volume there, or use gs://."
        )
    return 0


def inspect(args: Namespace) -> int:
    dataset = open_dataset(args.dataset)
    if args.json:
        print(json.dumps(summaries.dataset_json(dataset), indent=2))
    else:
        mean, std = (
            ", ".join(f"{value:.1f}" for value in values) for values in (dataset.mean, dataset.std)
        )
        _print(
            [*summaries.dataset_lines(dataset), f"  R, G, B mean {mean}; standard deviation {std}"]
        )
    return 0


def _validated(args: Namespace) -> tuple[Dataset, "Validation"]:
    dataset = open_dataset(args.dataset)
    require_tfx(f"tfx-vision {args.command}")
    with loading():
        from tfx_vision.validation import validate as validation

    schema = validation.read_schema(args.schema) if args.schema else None
    baseline = validation.read_baseline(args.baseline, dataset.task) if args.baseline else None
    return dataset, validation.validate(dataset, schema, baseline, args.strict)


def validate(args: Namespace) -> int:
    verdict = _validated(args)[1].verdict
    print(json.dumps(msgspec.to_builtins(verdict), indent=2) if args.json else verdict)
    return 0 if verdict.passed else 1


def report(args: Namespace) -> int:
    path = storage.absolute(args.output)
    if storage.exists(path) and not path.lower().endswith((".html", ".htm")):
        raise UsageError(f"{path} is no report to replace. Give --output a name ending in .html.")
    dataset, result = _validated(args)
    from tfx_vision.validation.report import render_report

    storage.write_bytes(path, render_report(dataset, result.verdict, result.statistics).encode())
    _print([f"Validation {result.verdict.headline}", f"Report  {path}"])
    return 0


def prune(args: Namespace) -> int:
    require_tfx("tfx-vision prune")
    with loading():
        from tfx_vision import pipelines

    print(f"Deleted {summaries.plural(pipelines.prune(args.out), 'superseded artifact')}.")
    return 0
