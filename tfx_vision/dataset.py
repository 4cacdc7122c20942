"""A dataset folder, as its manifest describes it."""

import math
import os
from collections.abc import Callable, Iterator
from functools import cached_property

import msgspec

from tfx_vision import storage
from tfx_vision.errors import BadItem, DataError, UsageError
from tfx_vision.schemas.fields import Record
from tfx_vision.schemas.manifest import (
    FORMAT_VERSION,
    MANIFEST,
    REJECTS,
    Labels,
    Manifest,
    Reject,
    Split,
)
from tfx_vision.schemas.options import Options, known_split, parse_options
from tfx_vision.schemas.statistics import Statistics, Triple
from tfx_vision.schemas.tasks import get_task


class _Version(msgspec.Struct):
    format_version: int


def _read_if_present(path: str) -> bytes | None:
    return storage.read_bytes(path) if storage.stat(path) else None


class Dataset:
    """Answers questions about a dataset without reading its records."""

    def __init__(self, path: str, manifest: Manifest) -> None:
        self.path = path
        self.manifest = manifest

    def __fspath__(self) -> str:
        return self.path

    def __repr__(self) -> str:
        return f"Dataset({self.path!r}, task={self.task!r}, counts={self.counts})"

    @property
    def task(self) -> str:
        return self.manifest.task

    @cached_property
    def options(self) -> Options:
        return parse_options(get_task(self.task).options, self.manifest.options)

    @cached_property
    def record(self) -> Record:
        return get_task(self.task).record(self.options)

    @property
    def counts(self) -> dict[str, int]:
        """Records in each split."""
        return {name: split.records for name, split in self.manifest.splits.items()}

    @property
    def labels(self) -> Labels:
        return self.manifest.labels

    @property
    def class_names(self) -> list[str]:
        return self.labels.names

    @property
    def training_statistics(self) -> Statistics:
        """Those of `train`; of the first split where a dataset has no other."""
        splits = self.manifest.splits
        return (splits.get("train") or next(iter(splits.values()))).statistics

    @property
    def mean(self) -> Triple:
        """R, G, B of the training split, on the 0..255 scale."""
        return self.training_statistics.mean

    @property
    def std(self) -> Triple:
        return self.training_statistics.std

    def split_name(self, name: str) -> str:
        for candidate in (name, known_split(name)):
            if candidate in self.manifest.splits:
                return candidate
        raise UsageError(f"{self.path} has no split {name!r}. It has: {', '.join(self.counts)}")

    def split(self, name: str) -> Split:
        return self.manifest.splits[self.split_name(name)]

    def steps_per_epoch(self, batch_size: int, split: str = "train") -> int:
        return math.ceil(self.split(split).examples / batch_size)

    def file(self, name: str) -> str:
        return storage.join(self.path, name)

    def rejects(self) -> list[Reject]:
        return msgspec.json.Decoder(Reject).decode_lines(storage.read_bytes(self.file(REJECTS)))

    def serialized_facts(self, split: str) -> Iterator[bytes]:
        """The split's records without their pixels, in stored order."""
        from tfx_vision.schemas.wire import read_records

        for shard in self.split(split).shards:
            path = self.file(shard.facts_path(self.split_name(split)))
            try:
                with storage.open_read(path) as stream:
                    yield from read_records(stream)
            except FileNotFoundError:
                raise DataError(f"{path} is missing. Convert again to restore it.") from None
            except BadItem as damage:
                raise DataError(f"{path} {damage}. Convert again to restore it.") from None


def open_dataset(
    path: str | os.PathLike[str], read: Callable[[str], bytes | None] = _read_if_present
) -> Dataset:
    """Opens the folder that `convert` or an ExampleGen wrote, or the OUT of `run`."""
    folder = storage.absolute(path)
    for candidate in (folder, storage.join(folder, "dataset")):
        manifest_path = storage.join(candidate, MANIFEST)
        if (text := read(manifest_path)) is not None:
            return Dataset(candidate, parse_manifest(text, manifest_path))
    raise UsageError(
        f"{folder} is not a dataset: it has no {MANIFEST}. "
        "Run `tfx-vision convert` to write one, or to finish one that was interrupted."
    )


def parse_manifest(text: bytes, path: str) -> Manifest:
    try:
        version = msgspec.json.decode(text, type=_Version).format_version
        if version <= FORMAT_VERSION:
            manifest = msgspec.json.decode(text, type=Manifest)
            parse_options(get_task(manifest.task).options, manifest.options)
            if not manifest.splits:
                raise ValueError("it lists no split")
            return manifest
    except (ValueError, RecursionError) as error:
        raise DataError(
            f"{path} is not a tfx-vision manifest ({error}). "
            "If it was one, delete it and convert again."
        ) from None
    raise DataError(
        f"{path} has format version {version}, and this tfx-vision reads up to {FORMAT_VERSION}. "
        "Upgrade tfx-vision."
    )
