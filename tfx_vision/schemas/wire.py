"""`tf.train.Example` and TFRecord framing, without importing TensorFlow."""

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

# A map is a repeated entry on the wire. Declared so, keys keep their order in every process.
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
    """Serialises a record twice: whole, and without its pixels."""
    example = _Example()
    _add(example, record.facts, values)
    facts = example.SerializeToString()
    _add(example, record.pixels, values)
    return example.SerializeToString(), facts


def _add(example: Any, fields: Iterable[Field], values: Values) -> None:
    add = example.features.feature.add
    for field in fields:
        value = values[field.key]
        items = value if isinstance(value, list | tuple) else (value,)
        if field.length is not None and len(items) != field.length:
            raise AssertionError(f"{field.key} has {len(items)} values, not {field.length}")
        if field.dtype == "bytes":
            items = [item.encode() if isinstance(item, str) else item for item in items]
        holder = getattr(add(key=field.key).value, field.dtype)
        holder.SetInParent()
        holder.value.extend(items)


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
