"""Datasets that are read as one, where one trains on what another holds out."""

import math
from collections.abc import Iterator

import tensorflow as tf

from tfx_vision.dataset import Dataset
from tfx_vision.errors import DataError
from tfx_vision.inputs.decoding import parse_fixed
from tfx_vision.media.measures import NEAR_BITS, SKETCHABLE_FROM
from tfx_vision.schemas.fields import CONTRAST, SKETCH, SOURCE_ID

# Comparing more would hold up the first batch for seconds. Records are in the order of their
# sources' hashes, so the start of each split samples the same sources.
_MOST_RECORDS = 500_000


def require_no_leak(datasets: list[Dataset]) -> None:
    """Two deliveries may each have a `1.jpg`, so a name alone proves nothing."""
    if len({dataset.path for dataset in datasets}) < 2:
        return
    share = _MOST_RECORDS / sum(sum(dataset.counts.values()) for dataset in datasets)
    held_out = {
        key: (dataset, split, sketch)
        for dataset in datasets
        for split in sorted(dataset.counts.keys() - {"train"})
        for name, sketch in _sketches(dataset, split, share)
        for key in _keys(name, sketch)
    }
    for dataset in (each for each in datasets if held_out and "train" in each.counts):
        for name, sketch in _sketches(dataset, "train", share):
            for other, split, twin in filter(None, map(held_out.get, _keys(name, sketch))):
                if other.path != dataset.path and _differing_bits(sketch, twin) <= NEAR_BITS:
                    raise DataError(
                        f"{dataset.path} trains on {name.decode()}, which is in {split} of "
                        f"{other.path}. Convert their sources together, or remove it from one."
                    )


def _keys(name: bytes, sketch: bytes) -> tuple[bytes, bytes]:
    """Under another folder's name, only the very same sketch counts: a fixed camera's are near."""
    return name, sketch + name.rpartition(b"/")[2]


def _differing_bits(first: bytes, second: bytes) -> int:
    return (int.from_bytes(first, "big") ^ int.from_bytes(second, "big")).bit_count()


def _sketches(dataset: Dataset, split: str, share: float) -> Iterator[tuple[bytes, bytes]]:
    paths = [dataset.file(shard.facts_path(split)) for shard in dataset.split(split).shards]
    count = math.ceil(share * dataset.counts[split])
    for records in tf.data.TFRecordDataset(paths).take(count).batch(4096):
        batch = parse_fixed(records, [SOURCE_ID, SKETCH, CONTRAST])
        usable = batch[CONTRAST.key].numpy() >= SKETCHABLE_FROM
        names, sketches = (batch[field.key].numpy()[usable] for field in (SOURCE_ID, SKETCH))
        yield from zip(names, map(bytes, sketches), strict=True)
