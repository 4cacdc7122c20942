"""Typed fields. The writer, the parse spec, the TFDV schema and the docs derive from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

Values = dict[str, Any]
"""One record: a value, or a list of values, for each key."""


@dataclass(frozen=True)
class Field:
    """One feature of a `tf.train.Example`. A `length` of None varies from record to record."""

    key: str
    doc: str
    length: int | None = 1
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()

    dtype: ClassVar[Literal["bytes", "int64", "float"]]


class Text(Field):
    dtype = "bytes"


class Name(Text):
    """Text that differs for nearly every record, so that its statistics mean nothing."""


class ClassName(Text):
    """One of the dataset's class names."""


class Int(Field):
    dtype = "int64"


class ClassId(Int):
    """One of the dataset's class ids."""


class Float(Field):
    dtype = "float"


class Pixels(Field):
    """Bulk data, left out of the facts."""

    dtype = "bytes"


class Image(Pixels):
    """Upright RGB as JPEG, PNG or raw bytes."""


class Mask(Pixels):
    """A grey PNG of ids."""


class Flow(Pixels):
    """Raw little-endian u,v pairs."""


SOURCE_ID = Name("source/id", "Names the example's source; unique in the dataset.")
SOURCE_GROUP = Name("source/group", "What stays in one split.")
HEIGHT = Int("image/height", "Stored height.", low=1)
WIDTH = Int("image/width", "Stored width.", low=1)
FORMAT = Text("image/format", "How the pixels are encoded.", choices=("jpeg", "png", "raw"))
PIXEL_COUNT = Int("facts/pixel_count", "Pixels behind the channel sums.", low=1)
CHANNEL_SUM = Int("facts/channel_sum", "Sum of R, G and B; for video, from a sample.", 3, low=0)
CHANNEL_SQUARES = Int("facts/channel_square_sum", "Sum of their squares.", 3, low=0)
BRIGHTNESS = Float("facts/brightness", "Mean level.", low=0, high=255)
CONTRAST = Float("facts/contrast", "Standard deviation of the flattest frame.", low=0, high=128)
SKETCH = Int("facts/sketch", "256-bit perceptual hash, for finding near-duplicates.", 4)

COMMON_FIELDS = (
    SOURCE_ID,
    SOURCE_GROUP,
    HEIGHT,
    WIDTH,
    FORMAT,
    PIXEL_COUNT,
    CHANNEL_SUM,
    CHANNEL_SQUARES,
    BRIGHTNESS,
    CONTRAST,
    SKETCH,
)

IMAGE = Image("image/encoded", "The picture.")
CLASS_IDS = ClassId("facts/class_ids", "The classes present.", None)
CLASS_COUNTS = Int("facts/class_counts", "Pixels, boxes or examples of each.", None, low=1)


class Record:
    """A task's fields. `index` names those that its sampler needs beside each offset."""

    def __init__(self, *fields: Field, index: tuple[Int, ...] = ()) -> None:
        self.fields = (*fields, *COMMON_FIELDS)
        self.index = index
        self.pixels = tuple(field for field in self.fields if isinstance(field, Pixels))
        self.facts = tuple(field for field in self.fields if not isinstance(field, Pixels))
        self.varying = tuple(field for field in self.fields if field.length is None)

    def __iter__(self) -> Iterator[Field]:
        return iter(self.fields)

    def pixel_bytes(self, values: Values) -> int:
        bulk = [values[field.key] for field in self.pixels]
        return sum([len(part) if isinstance(part, bytes) else sum(map(len, part)) for part in bulk])
