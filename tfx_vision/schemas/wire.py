"""`tf.train.Example` and TFRecord framing, without importing TensorFlow."""

import array
import functools
import itertools
import operator
import struct
from collections.abc import Iterator, Sequence
from typing import IO, Any

import google_crc32c
import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory, text_format

from tfx_vision.errors import BadItem
from tfx_vision.limits import MAX_RECORD_BYTES
from tfx_vision.schemas.fields import Field, Record, Values

FRAME_BYTES = 16
"""What TFRecord adds to a record: its length and two checksums."""

_BYTES_TAG, _FLOAT_TAG, _INT_TAG = b"\x0a", b"\x12", b"\x1a"
_SEPTET_SHIFTS = np.arange(0, 64, 7, dtype=np.uint64)
# A map is a repeated entry on the wire.
_EXAMPLE_PROTO = """
name: "example.proto" syntax: "proto3"
message_type { name: "B" field { name: "value" number: 1 label: LABEL_REPEATED type: TYPE_BYTES } }
message_type { name: "F" field { name: "value" number: 1 label: LABEL_REPEATED type: TYPE_FLOAT } }
message_type { name: "I" field { name: "value" number: 1 label: LABEL_REPEATED type: TYPE_INT64 } }
message_type { name: "Feature" oneof_decl { name: "kind" }
  field { name: "bytes" number: 1 type_name: ".B" oneof_index: 0 }
  field { name: "float" number: 2 type_name: ".F" oneof_index: 0 }
  field { name: "int64" number: 3 type_name: ".I" oneof_index: 0 } }
message_type { name: "Entry"
  field { name: "key" number: 1 type: TYPE_STRING }
  field { name: "value" number: 2 type_name: ".Feature" } }
message_type { name: "Features"
  field { name: "feature" number: 1 label: LABEL_REPEATED type_name: ".Entry" } }
message_type { name: "Example" field { name: "features" number: 1 type_name: ".Features" } }
"""


def _example_class() -> Any:
    pool = descriptor_pool.DescriptorPool()
    pool.Add(text_format.Parse(_EXAMPLE_PROTO, descriptor_pb2.FileDescriptorProto()))
    # TFX 1.16 pins a protobuf that predates GetMessageClass.
    build = getattr(message_factory, "GetMessageClass", None)
    return (build or message_factory.MessageFactory(pool).GetPrototype)(
        pool.FindMessageTypeByName("Example")
    )


_Example = _example_class()

Lists = Sequence[Sequence[Any]]
"""One field's values in each of several records."""


def encode_examples(record: Record, examples: Sequence[Values]) -> Iterator[tuple[bytes, bytes]]:
    """Serialises each record twice: whole, and without its pixels.

    It goes a field at a time. Through protobuf's messages, or a record at a time, this takes
    about as long as decoding a small picture does.
    """
    columns = [_fact_entries(field, _lists(field, examples)) for field in record.facts]
    pixels = [(field.key, _lists(field, examples)) for field in record.pixels]
    for place, facts in enumerate(map(b"".join, zip(*columns, strict=True))):
        parts = [facts]
        for key, lists in pixels:
            parts += _bytes_entry(key, lists[place])
        yield b"".join([_opening(sum(map(len, parts))), *parts]), _opening(len(facts)) + facts


def _lists(field: Field, examples: Sequence[Values]) -> Lists:
    column = map(operator.itemgetter(field.key), examples)
    lists = [value if isinstance(value, (list, tuple)) else (value,) for value in column]
    if field.length is not None and (wrong := set(map(len, lists)) - {field.length}):
        raise AssertionError(f"{field.key} has {min(wrong)} values, not {field.length}")
    return lists


def _fact_entries(field: Field, lists: Lists) -> list[bytes]:
    key = field.key
    if lists.count(lists[0]) == len(lists) > 1:
        return _fact_entries(field, lists[:1]) * len(lists)
    if field.dtype == "bytes":
        texts = [b"".join(map(_text, items)) for items in lists]
        return [_heading(key, _BYTES_TAG, len(text)) + text for text in texts]
    if field.dtype == "float":
        tag, packed = _FLOAT_TAG, [array.array("f", items).tobytes() for items in lists]
    else:
        tag, packed = _INT_TAG, _varint_lists(lists)
    return [_packed_heading(key, tag, len(numbers)) + numbers for numbers in packed]


def _text(item: str | bytes) -> bytes:
    data = item.encode() if isinstance(item, str) else item
    return _opening(len(data)) + data


def _bytes_entry(key: str, items: Sequence[bytes]) -> list[bytes]:
    """In parts, so that pixels are copied only once."""
    parts: list[bytes] = []
    for data in items:
        parts += _opening(len(data)), data
    return [_heading(key, _BYTES_TAG, sum(map(len, parts))), *parts]


@functools.lru_cache(4096)
def _heading(key: str, tag: bytes, size: int) -> bytes:
    """All that stands before a list of `size` bytes in an entry."""
    kind = tag + _varint(size)
    inner = _text(key) + b"\x12" + _varint(len(kind) + size)
    return _opening(len(inner) + len(kind) + size) + inner + kind


@functools.lru_cache(4096)
def _packed_heading(key: str, tag: bytes, size: int) -> bytes:
    """All that stands before `size` bytes of numbers."""
    opening = _opening(size) if size else b""
    return _heading(key, tag, len(opening) + size) + opening


@functools.lru_cache(4096)
def _opening(size: int) -> bytes:
    """What starts field 1 of any message, when it holds `size` bytes."""
    return b"\x0a" + _varint(size)


def _varint(number: int) -> bytes:
    septets = []
    while number > 127:
        septets.append(number & 127 | 128)
        number >>= 7
    return bytes([*septets, number])


def _varint_lists(lists: Lists) -> list[bytes]:
    numbers = np.fromiter(itertools.chain.from_iterable(lists), np.int64).view(np.uint64)
    rests = numbers[:, None] >> _SEPTET_SHIFTS
    septets = rests.astype(np.uint8) & 127 | (rests > 127) * np.uint8(128)
    used = (rests > 0) | (_SEPTET_SHIFTS == 0)
    data, sizes = septets[used].tobytes(), [0, *used.sum(axis=1).cumsum().tolist()]
    ends = [sizes[count] for count in itertools.accumulate(map(len, lists), initial=0)]
    return [data[start:end] for start, end in itertools.pairwise(ends)]


def decode_example(data: bytes) -> dict[str, list[Any]]:
    try:
        entries = _Example.FromString(data).features.feature
    except message.DecodeError:
        raise BadItem("holds a record that is not a tf.train.Example") from None
    return {
        entry.key: list(getattr(entry.value, entry.value.WhichOneof("kind") or "bytes").value)
        for entry in entries
    }


def _checksum(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


@functools.lru_cache(4096)
def _frame_header(length: int) -> bytes:
    packed = struct.pack("<Q", length)
    return packed + _checksum(packed)


def frame_record(data: bytes) -> tuple[bytes, bytes, bytes]:
    return _frame_header(len(data)), data, _checksum(data)


def read_records(stream: IO[bytes]) -> Iterator[bytes]:
    """The records from the stream's position on. Raises BadItem at the first damage."""
    while header := stream.read(12):
        length = int.from_bytes(header[:8], "little")
        if header != _frame_header(length):
            raise BadItem("is cut short, damaged or not a TFRecord file")
        if length > MAX_RECORD_BYTES:
            raise BadItem(f"holds a record over the limit of {MAX_RECORD_BYTES >> 20} MiB")
        data = stream.read(length)
        if _checksum(data) != stream.read(4):
            raise BadItem("is cut short or damaged: a record fails its checksum")
        yield data
