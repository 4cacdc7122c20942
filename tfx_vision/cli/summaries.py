"""What the commands print."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from tfx_vision.console import readable_size
from tfx_vision.dataset import Dataset
from tfx_vision.schemas.manifest import REJECTS, Split

_SHOWN = 8


def plural(count: int, noun: str) -> str:
    ending = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{'' if count == 1 else ending}"


def _split_line(name: str, split: Split) -> str:
    low, high = (
        "{}x{}".format(*size) for size in (split.statistics.smallest, split.statistics.largest)
    )
    tracks = f" in {plural(split.examples, 'track')}" if split.examples != split.records else ""
    return (
        f"  {name:<6} {plural(split.records, 'record')}{tracks} from "
        f"{plural(split.groups, 'group')}, "
        f"{low if low == high else f'{low} to {high}'}, "
        f"{readable_size(sum(s.size for s in split.shards))} in "
        f"{plural(len(split.shards), 'shard')}{'' if split.labelled else ', unlabelled'}"
    )


def dataset_lines(dataset: Dataset) -> Iterator[str]:
    manifest, labels = dataset.manifest, dataset.labels
    yield f"Dataset {dataset.path}: {manifest.task}, layout {manifest.layout}"
    yield from (_split_line(name, split) for name, split in manifest.splits.items())
    if labels.names:
        shown = [f'"{name}"' if "," in name else name for name in labels.names[:_SHOWN]]
        names = ", ".join(shown) + (", ..." if labels.names[_SHOWN:] else "")
        void = "" if labels.void is None else f"; void is {labels.void}"
        yield f"  {plural(len(labels.names), 'class')}, from id {labels.first}: {names}{void}"
    yield from (f"  {what}: {count:,}" for what, count in manifest.counts.items())
    yield from (f"  {note}" for note in manifest.notes)
    if manifest.rejected:
        yield (
            f"  {manifest.rejected:,} of {plural(manifest.items, 'item')} rejected, "
            f"listed in {dataset.file(REJECTS)}:"
        )
        yield from (f"    {reject}" for reject in dataset.rejects()[:_SHOWN])


def dataset_json(dataset: Dataset) -> dict[str, Any]:
    extras = {
        "counts": dataset.counts,
        "tallies": dataset.manifest.counts,
        "class_names": dataset.class_names,
    }
    return {
        "path": dataset.path,
        **msgspec.to_builtins(dataset.manifest),
        **extras,
        "mean": dataset.mean,
        "std": dataset.std,
    }


def training_lines(metrics: Mapping[str, Any]) -> Iterator[str]:
    if not metrics:
        return
    losses = (
        ""
        if metrics["first_loss"] is None
        else f": loss {metrics['first_loss']:.4g} -> {metrics['last_loss']:.4g}"
    )
    yield f"Trained {plural(metrics['steps'], 'step')}{losses}"
    if scores := metrics["eval"]:
        yield (
            f"  eval {metrics['error_name']}: {scores['error']:.4g}, "
            f"against {scores['baseline_error']:.4g} for {metrics['baseline_name']}"
        )
    else:
        yield "  Not evaluated: there is no eval split with labels."
