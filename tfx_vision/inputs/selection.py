"""One split of one or several datasets, read as a whole."""

import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import tensorflow as tf

from tfx_vision import storage
from tfx_vision.conversion.shards import parse_index
from tfx_vision.dataset import Dataset, open_dataset
from tfx_vision.errors import DataError, UsageError
from tfx_vision.media.geometry import Array
from tfx_vision.schemas.manifest import Labels, Shard, Split
from tfx_vision.schemas.options import Size, known_split
from tfx_vision.schemas.statistics import Statistics

# Options that decide a record's shape, and so must agree between datasets that are read as one.
_SHAPE_OPTIONS = ("between", "flow_dtype")
_RESTORE = "Convert again to restore it."


def _read(path: str) -> bytes | None:
    try:
        with tf.io.gfile.GFile(path, "rb") as file:
            return file.read()
    except (tf.errors.NotFoundError, tf.errors.FailedPreconditionError):
        return None
    except tf.errors.UnimplementedError:
        raise UsageError(
            f"TensorFlow has no file system for {path.partition('://')[0]}://, "
            f"so input_fn cannot read {posixpath.dirname(path)}. "
            "Copy the dataset to a disk or to gs://, or mount the bucket."
        ) from None


def custom_config(source: Any) -> Mapping[str, Any]:
    """Empty unless `source` is the Trainer's FnArgs."""
    return getattr(source, "custom_config", None) or {}


@dataclass(frozen=True)
class Index:
    """Where each record lies. Records are numbered through the shards, in order."""

    paths: list[str]
    starts: Array
    """The number of each shard's first record."""
    offsets: Array
    columns: list[Array]
    """The record declaration's `index` fields."""


class Selection:
    def __init__(self, parts: Sequence[tuple[Dataset, str]]) -> None:
        if not parts:
            raise UsageError("input_fn got no dataset to read.")
        self.parts = [(dataset, dataset.split_name(split)) for dataset, split in parts]
        self.first = parts[0][0]
        for dataset, _ in parts[1:]:
            _require_alike(self.first, dataset)

    @classmethod
    def of(cls, source: Any, split: str) -> "Selection":
        """From a dataset folder, several, or the Trainer's FnArgs."""
        if hasattr(source, "train_files"):
            given = {"train": source.train_files, "eval": source.eval_files}.get(
                known_split(split) or ""
            )
            # Each is DATASET/Split-NAME/*.
            folders = [
                posixpath.dirname(pattern).rpartition("/Split-")
                for pattern in given or source.train_files
            ]
            pairs = dict.fromkeys((path, name if given else split) for path, _, name in folders)
            return cls([(open_dataset(path, _read), name) for path, name in pairs])
        paths = [source] if isinstance(source, str | os.PathLike) else source
        return cls([(open_dataset(path, _read), split) for path in paths])

    def _splits(self) -> Iterator[Split]:
        return (dataset.split(name) for dataset, name in self.parts)

    @property
    def examples(self) -> int:
        return sum(split.examples for split in self._splits())

    @property
    def is_remote(self) -> bool:
        return any(storage.is_remote(dataset.path) for dataset, _ in self.parts)

    @property
    def record_bytes(self) -> float:
        shards = [shard for split in self._splits() for shard in split.shards]
        return sum(shard.size for shard in shards) / sum(shard.records for shard in shards)

    @cached_property
    def statistics(self) -> Statistics:
        return Statistics.total(split.statistics for split in self._splits())

    @cached_property
    def training_statistics(self) -> Statistics:
        return Statistics.total(dataset.training_statistics for dataset, _ in self.parts)

    @cached_property
    def overall(self) -> Statistics:
        """Of every split, so that all of them give batches of one shape."""
        return Statistics.total(
            s.statistics for d, _ in self.parts for s in d.manifest.splits.values()
        )

    @property
    def labels(self) -> Labels:
        return max((dataset.labels for dataset, _ in self.parts), key=lambda labels: labels.count)

    @property
    def stored_size(self) -> Size | None:
        """The size of every record, if they share one."""
        return (
            self.statistics.largest if self.statistics.smallest == self.statistics.largest else None
        )

    def load_index(self) -> Index:
        shards = [(d, name, shard) for d, name in self.parts for shard in d.split(name).shards]
        starts = np.cumsum([0, *(shard.records for _, _, shard in shards)])
        width = 1 + len(self.first.record.index)

        def load(place: int) -> Array:
            return _load_shard_index(*shards[place])

        with ThreadPoolExecutor(32 if self.is_remote else 1) as pool:
            tables = list(pool.map(load, range(len(shards))))
        offsets, *columns = (
            np.concatenate([table[:, i] for table in tables]) for i in range(width)
        )
        paths = [dataset.file(shard.records_path(name)) for dataset, name, shard in shards]
        return Index(paths, starts[:-1], offsets, columns)

    def dataset_numbers(self) -> Array:
        """For each record, which of the datasets it is in."""
        counts = [split.records for split in self._splits()]
        return np.repeat(np.arange(len(counts), dtype=np.int16), counts)


def _load_shard_index(dataset: Dataset, split: str, shard: Shard) -> Array:
    path, records = dataset.file(shard.index_path(split)), dataset.file(shard.records_path(split))
    if not storage.is_remote(records):
        file = storage.stat(records)
        if file is None or file.size != shard.size:
            found = "is missing" if file is None else f"has {file.size:,} bytes, not {shard.size:,}"
            raise DataError(f"The shard {records} {found}. {_RESTORE}")
    if (table := parse_index(_read(path) or b"", shard, dataset.record)) is None:
        raise DataError(f"The index {path} is missing or damaged. {_RESTORE}")
    return table


def _require_alike(first: Dataset, other: Dataset) -> None:
    both = f"{first.path} and {other.path} cannot be read as one"
    if first.task != other.task:
        raise UsageError(f"{both}: one holds {first.task} and the other {other.task}.")
    for name in _SHAPE_OPTIONS:
        if first.manifest.options.get(name) != other.manifest.options.get(name):
            raise UsageError(f"{both}: they were converted with different values of {name}.")
    a, b = first.labels, other.labels
    if a.void != b.void or ((a.declared or b.declared) and a.names != b.names):
        raise UsageError(f"{both}: their class ids differ. Convert both with the same --classes.")
