"""Streams records into size-bounded shards, each with its facts and its index."""

import array
import contextlib
import uuid

import numpy as np
import xxhash

from tfx_vision import storage
from tfx_vision.conversion.workspace import Workspace
from tfx_vision.errors import BadItem
from tfx_vision.limits import MAX_RECORD_BYTES
from tfx_vision.media.geometry import Array
from tfx_vision.schemas.fields import Record, Values
from tfx_vision.schemas.manifest import Shard
from tfx_vision.schemas.statistics import Statistics
from tfx_vision.schemas.wire import FRAME_BYTES, encode_examples, frame_record

MAX_SHARD_BYTES = 256 << 20
_ROOM_FOR_FACTS = 1 << 20
# Serialising and adding up take far less for each record when they are given many.
_BURST_BYTES, _BURST_RECORDS = 1 << 19, 256


class ShardWriter:
    """A shard is named after its content, so a retried or duplicated job writes nothing twice."""

    def __init__(self, workspace: Workspace, record: Record, split: str, prefix: str) -> None:
        self._workspace, self.record, self._split, self._prefix = workspace, record, split, prefix
        self._open_files = contextlib.ExitStack()
        self._count = self._size = self._waiting_bytes = 0
        self._waiting: list[Values] = []
        self.shards: list[Shard] = []
        self.statistics = Statistics()

    def __enter__(self) -> "ShardWriter":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._open_files:
            if kind is None:
                self._flush()
                self._finish()

    def write(self, values: Values) -> None:
        size = self.record.pixel_bytes(values)
        if size > MAX_RECORD_BYTES - _ROOM_FOR_FACTS:
            raise BadItem(
                f"gives a record over the limit of {MAX_RECORD_BYTES >> 20} MiB; set --max-side"
            )
        self._waiting.append(values)
        self._waiting_bytes += size
        if self._waiting_bytes >= _BURST_BYTES or len(self._waiting) == _BURST_RECORDS:
            self._flush()

    def _flush(self) -> None:
        if not (burst := self._waiting):
            return
        self.statistics.add(Statistics.of(self.record, burst))
        for values, (data, facts) in zip(burst, encode_examples(self.record, burst), strict=True):
            self._append(values, data, facts)
        self._waiting, self._waiting_bytes = [], 0

    def _append(self, values: Values, data: bytes, facts: bytes) -> None:
        if self._size + len(data) + FRAME_BYTES > MAX_SHARD_BYTES:
            self._finish()
        if not self._count:
            self._start()
        self._index.extend([self._size, *(values[field.key] for field in self.record.index)])
        for part in frame_record(data):
            self._records.write(part)
            self._digest.update(part)
        self._facts.write(b"".join(frame_record(facts)))
        self._count += 1
        self._size += len(data) + FRAME_BYTES

    def _start(self) -> None:
        self._scratch = [self._workspace.scratch("parts", uuid.uuid4().hex) for _ in range(2)]
        self._records, self._facts = (
            self._open_files.enter_context(storage.create(p)) for p in self._scratch
        )
        self._index = array.array("q")
        self._digest = xxhash.xxh3_64()

    def _finish(self) -> None:
        if not self._count:
            return
        self._open_files.close()
        checksum = self._digest.hexdigest()
        shard = Shard(f"{self._prefix}-{checksum}.tfrecord", self._count, self._size, checksum)
        records, facts, index = map(self._workspace.staged, shard.paths(self._split))
        storage.move(list(zip(self._scratch, (records, facts), strict=True)))
        storage.write_bytes(index, self._index.tobytes())
        self.shards.append(shard)
        self._count = self._size = 0


def checksum_of(path: str) -> str:
    digest = xxhash.xxh3_64()
    for block in storage.read_blocks(path):
        digest.update(block)
    return digest.hexdigest()


def parse_index(data: bytes, shard: Shard, record: Record) -> Array | None:
    """A row for each record: its offset, and the declaration's `index` fields. None if damaged."""
    width = 1 + len(record.index)
    if not len(data) == 8 * width * shard.records > 0:
        return None
    table = np.frombuffer(data, "<i8").reshape(-1, width)
    offsets = table[:, 0]
    rises = (offsets[1:] > offsets[:-1]).all() and offsets[-1] < shard.size
    return table if rises and table.min() == offsets[0] == 0 else None
