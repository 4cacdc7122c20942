"""Work items to jobs. A job writes its own shards, and its key says whether it is done."""

import bisect
import itertools
from collections.abc import Iterator, Sequence

import msgspec
import xxhash

from tfx_vision.conversion.converter import Problem, Recipe
from tfx_vision.layouts.base import Item
from tfx_vision.schemas.manifest import FORMAT_VERSION, Shard
from tfx_vision.schemas.statistics import Statistics

# Raise it when the same input converts to other bytes, so that no stale shard is reused.
CONVERSION_VERSION = 9

_SMALLEST_JOB = 1 << 18
_LARGEST_JOB = 1 << 27


class Job(msgspec.Struct):
    key: str
    split: str
    prefix: str
    items: list[Item]
    threads: int = 1

    @property
    def size(self) -> int:
        return sum(item.size for item in self.items)


class Receipt(msgspec.Struct):
    """What a finished job passes on: never pixels."""

    shards: list[Shard] = []
    examples: int = 0
    statistics: Statistics = msgspec.field(default_factory=Statistics)
    problems: list[Problem] = []
    counts: dict[str, int] = {}
    barren: list[str] = []
    """Items that gave no record."""


def make_jobs(
    recipe: Recipe, split: str, prefix: str, items: Sequence[Item], work_per_byte: int
) -> Iterator[Job]:
    header = msgspec.msgpack.encode((FORMAT_VERSION, CONVERSION_VERSION, recipe, split, prefix))
    for members in _buckets(items, work_per_byte):
        digest = xxhash.xxh3_128(header)
        for item in members:
            digest.update(
                msgspec.msgpack.encode(
                    (item.id, item.group, item.files, item.annotations, item.data)
                )
            )
        yield Job(digest.hexdigest(), split, prefix, members)


def _buckets(items: Sequence[Item], work_per_byte: int) -> Iterator[list[Item]]:
    """Halves the range of a stable hash until each part is small enough.

    A part looks only at its own size and depth, so a new item changes one job. The allowance
    doubles with depth: small inputs still spread over workers, and large ones get large shards.
    """
    hashed = sorted(
        (
            (xxhash.xxh3_64_intdigest((item.bundle or item.id).encode(), seed=1), item)
            for item in items
        ),
        key=lambda pair: (pair[0], pair[1].id),
    )
    hashes = [value for value, _ in hashed]
    ends = [0, *itertools.accumulate(item.size for _, item in hashed)]

    def divide(start: int, stop: int, low: int, depth: int) -> Iterator[list[Item]]:
        if start == stop:
            return
        size = ends[stop] - ends[start]
        small = size <= _LARGEST_JOB and size * work_per_byte <= _SMALLEST_JOB << depth
        if small or hashes[start] == hashes[stop - 1]:
            yield [item for _, item in hashed[start:stop]]
            return
        half = low + (1 << (63 - depth))
        middle = bisect.bisect_left(hashes, half, start, stop)
        yield from divide(start, middle, low, depth + 1)
        yield from divide(middle, stop, half, depth + 1)

    return divide(0, len(hashed), 0, 0)
