"""Datasets that are read as one, where one trains on what another holds out."""

import math
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from tfx_vision.dataset import Dataset
from tfx_vision.errors import DataError
from tfx_vision.inputs.decoding import parse_fixed
from tfx_vision.media.geometry import Array
from tfx_vision.media.measures import NEAR_BITS
from tfx_vision.schemas.fields import SKETCH, SOURCE_ID

# Comparing more would hold up the first batch for seconds. Records are in the order of their
# sources' hashes, so the start of each split samples the same sources.
_MOST_RECORDS = 500_000


def require_no_leak(datasets: list[Dataset]) -> None:
    """Alike draws put a group on one side everywhere, so only those that differ are compared."""
    draws = [(d.options.splits, d.options.group_by, d.manifest.moved_groups) for d in datasets]
    if all(draw == draws[0] for draw in draws):
        return
    share = _MOST_RECORDS / sum(sum(dataset.counts.values()) for dataset in datasets)
    held_out = {
        name: (dataset, split, sketch)
        for dataset in datasets
        for split in sorted(dataset.counts.keys() - {"train"})
        for name, sketch in _sketches(dataset, split, share)
    }
    for dataset in (each for each in datasets if "train" in each.counts):
        for name, sketch in _sketches(dataset, "train", share):
            if name not in held_out:
                continue
            # Two deliveries may each have a `1.jpg`.
            other, split, twin = held_out[name]
            if np.unpackbits((sketch ^ twin).view(np.uint8)).sum() <= NEAR_BITS:
                raise DataError(
                    f"{dataset.path} trains on {name.decode()}, which is in {split} of "
                    f"{other.path}. Convert their sources together, or give each --eval-input."
                )


def _sketches(dataset: Dataset, split: str, share: float) -> Iterator[tuple[bytes, Array]]:
    paths = [dataset.file(shard.facts_path(split)) for shard in dataset.split(split).shards]
    count = math.ceil(share * dataset.counts[split])
    for records in tf.data.TFRecordDataset(paths).take(count).batch(4096):
        batch = parse_fixed(records, [SOURCE_ID, SKETCH])
        yield from zip(batch[SOURCE_ID.key].numpy(), batch[SKETCH.key].numpy(), strict=True)
