"""Datasets that are read as one, where one trains on what another holds out."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import tensorflow as tf

from tfx_vision.dataset import Dataset
from tfx_vision.errors import DataError
from tfx_vision.inputs.decoding import parse_fixed
from tfx_vision.media.measures import NEAR_BITS, SKETCHABLE_FROM
from tfx_vision.schemas.fields import CHANNEL_SQUARES, CONTRAST, SKETCH, SOURCE_ID

# Comparing more would hold up the first batch for seconds. Records are in the order of their
# sources' hashes, so the start of each split samples the same sources.
_MOST_RECORDS = 500_000


class _Example(NamedTuple):
    name: bytes
    pixels: bytes
    """Its file's name, and sums that only the same pixels share."""
    sketch: bytes


def require_no_leak(datasets: list[Dataset]) -> None:
    if len({dataset.path for dataset in datasets}) < 2:
        return
    share = _MOST_RECORDS / sum(sum(dataset.counts.values()) for dataset in datasets)
    held_out = {
        key: (dataset, split, example)
        for dataset in datasets
        for split in sorted(dataset.counts.keys() - {"train"})
        for example in _examples(dataset, split, share)
        for key in (example.name, example.pixels)
    }
    for dataset in (each for each in datasets if held_out and "train" in each.counts):
        for example in _examples(dataset, "train", share):
            if found := held_out.get(example.pixels) or held_out.get(example.name):
                other, split, twin = found
                if other.path != dataset.path and _are_one(example, twin, dataset, other):
                    raise DataError(
                        f"{dataset.path} trains on {example.name.decode()}, which is in {split} of "
                        f"{other.path}. Convert their sources together, or remove it from one."
                    )


def _are_one(example: _Example, twin: _Example, *datasets: Dataset) -> bool:
    """Two deliveries may each have a `1.jpg`, and from a fixed camera they look alike too."""
    first, second = ((d.manifest.options, d.manifest.moved_groups) for d in datasets)
    difference = int.from_bytes(example.sketch, "big") ^ int.from_bytes(twin.sketch, "big")
    return example.pixels == twin.pixels or (
        first != second and difference.bit_count() <= NEAR_BITS
    )


def _examples(dataset: Dataset, split: str, share: float) -> Iterator[_Example]:
    paths = [dataset.file(shard.facts_path(split)) for shard in dataset.split(split).shards]
    count, fields = math.ceil(share * dataset.counts[split]), [SOURCE_ID, CHANNEL_SQUARES, SKETCH]
    for records in tf.data.TFRecordDataset(paths).take(count).batch(4096):
        batch = parse_fixed(records, [*fields, CONTRAST])
        is_not_blank = batch[CONTRAST.key].numpy() >= SKETCHABLE_FROM
        columns = (batch[field.key].numpy()[is_not_blank] for field in fields)
        for name, sums, sketch in zip(*columns, strict=True):
            yield _Example(name, sums.tobytes() + name.rpartition(b"/")[2], sketch.tobytes())
