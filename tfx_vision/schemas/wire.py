"""`tf.train.Example` and TFRecord framing, without importing TensorFlow."""

import array
import functools
import struct
from collections.abc import Iterable, Iterator
from typing import IO, Any

import google_crc32c
from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory, text_format

from tfx_vision.errors import BadItem
from tfx_vision.limits import MAX_RECORD_BYTES
from tfx_vision.schemas.fields import Field, Record, Values

FRAME_BYTES = 16
"""What TFRecord adds to a record: its length and two checksums."""

_BYTES_TAG, _FLOAT_TAG, _INT_TAG = b"\x0a", b"\x12", b"\x1a"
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


def encode_example(record: Record, values: Values) -> tuple[bytes, bytes]:
    """Serialises a record twice: whole, and without its pixels.

    Through protobuf's messages this takes longer than decoding a small picture does.
    """
    facts = b"".join([part for field in record.facts for part in _entry(field, values[field.key])])
    parts = [facts, *(part for field in record.pixels for part in _entry(field, values[field.key]))]
    return b"".join([_opening(sum(map(len, parts))), *parts]), _opening(len(facts)) + facts


def _entry(field: Field, value: Any) -> list[bytes]:
    """One feature, in parts, so that pixels are copied only once."""
    items = value if isinstance(value, (list, tuple)) else (value,)
    if field.length is not None and len(items) != field.length:
        raise AssertionError(f"{field.key} has {len(items)} values, not {field.length}")
    if field.dtype == "bytes":
        parts: list[bytes] = []
        for item in items:
            data = item.encode() if isinstance(item, str) else item
            parts += _opening(len(data)), data
        return [_heading(field.key, _BYTES_TAG, sum(map(len, parts))), *parts]
    if field.dtype == "float":
        tag, packed = _FLOAT_TAG, array.array("f", items).tobytes()
    else:
        tag, packed = _INT_TAG, _varints(items)
    packed = packed and _opening(len(packed)) + packed
    return [_heading(field.key, tag, len(packed)), packed]


@functools.lru_cache(4096)
def _heading(key: str, tag: bytes, size: int) -> bytes:
    """All that stands before a list of `size` bytes in an entry."""
    kind = tag + _varints([size])
    inner = _opening(len(key.encode())) + key.encode() + b"\x12" + _varints([len(kind) + size])
    return _opening(len(inner) + len(kind) + size) + inner + kind


@functools.lru_cache(4096)
def _opening(size: int) -> bytes:
    """What starts field 1 of any message, when it holds `size` bytes."""
    return b"\x0a" + _varints([size])


def _varints(numbers: Iterable[int]) -> bytes:
    septets = []
    for number in numbers:
        number = int(number) % 2**64
        while number > 127:
            septets.append(number & 127 | 128)
            number >>= 7
        septets.append(number)
    return bytes(septets)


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


def frame_record(data: bytes) -> tuple[bytes, bytes, bytes]:
    length = struct.pack("<Q", len(data))
    return length + _checksum(length), data, _checksum(data)


def read_records(stream: IO[bytes]) -> Iterator[bytes]:
    """The records from the stream's position on. Raises BadItem at the first damage."""
    while header := stream.read(12):
        if _checksum(header[:8]) != header[8:]:
            raise BadItem("is cut short, damaged or not a TFRecord file")
        length = int.from_bytes(header[:8], "little")
        if length > MAX_RECORD_BYTES:
            raise BadItem(f"holds a record over the limit of {MAX_RECORD_BYTES >> 20} MiB")
        data = stream.read(length)
        if _checksum(data) != stream.read(4):
            raise BadItem("is cut short or damaged: a record fails its checksum")
        yield data
