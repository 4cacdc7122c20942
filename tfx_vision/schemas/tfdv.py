"""TFDV schemas, derived from the record declarations."""

from typing import Any

from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import schema_pb2

from tfx_vision.errors import UsageError
from tfx_vision.schemas import fields
from tfx_vision.schemas.manifest import Labels
from tfx_vision.schemas.options import Options
from tfx_vision.schemas.tasks import get_task

Schema = Any  # schema_pb2.Schema, which ships without type information.

RECORDS, FACTS = "RECORDS", "FACTS"
_TYPES = {"bytes": schema_pb2.BYTES, "int64": schema_pb2.INT, "float": schema_pb2.FLOAT}


def build_schema(task: str, options: Options | None = None, labels: Labels | None = None) -> Schema:
    """The task's schema, tightened by a dataset's options and classes if they are given."""
    declaration = get_task(task)
    options = options or declaration.options()
    schema = schema_pb2.Schema(default_environment=[RECORDS, FACTS])
    for field in declaration.record(options):
        feature = schema.feature.add(name=field.key, type=_TYPES[field.dtype])
        feature.annotation.comment.append(field.doc)
        if field.length is not None:
            feature.presence.min_fraction = 1
            feature.shape.dim.add(size=field.length)
        if isinstance(field, fields.Pixels):
            feature.not_in_environment.append(FACTS)
        _set_domain(feature, field, options, labels)
    return schema


def _set_domain(feature: Any, field: fields.Field, options: Options, labels: Labels | None) -> None:
    low, high = field.low, field.high
    if field in (fields.HEIGHT, fields.WIDTH):
        side = options.height if field == fields.HEIGHT else options.width
        low, high = side or low, side or options.max_side
    if isinstance(field, fields.ClassId) and labels and labels.names:
        low, high = labels.first, labels.count - 1

    if isinstance(field, fields.Pixels):
        # Without it, TFDV's top-k uses each whole value as a shuffle key.
        feature.image_domain.SetInParent()
    elif field.choices:
        feature.string_domain.value.extend(field.choices)
    elif isinstance(field, fields.ClassName) and labels and labels.names:
        feature.string_domain.value.extend(["", *labels.names])
    elif low is not None:
        domain = feature.int_domain if field.dtype == "int64" else feature.float_domain
        domain.min = low
        if high is not None:
            domain.max = high
        if field.dtype == "float":
            domain.disallow_nan = domain.disallow_inf = True


def schema_text(schema: Schema) -> bytes:
    return text_format.MessageToString(schema, as_utf8=False).encode()


def parse_schema(text: bytes, path: str) -> Schema:
    try:
        return text_format.Parse(text.decode("utf-8-sig"), schema_pb2.Schema())
    except (text_format.ParseError, UnicodeDecodeError) as error:
        raise UsageError(
            f"{path} is not a TFDV schema ({error}). Start from a dataset's schema.pbtxt."
        ) from None
