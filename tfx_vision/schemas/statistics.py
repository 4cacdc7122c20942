"""Totals over records, gathered while they are written."""

import math
from collections.abc import Iterable
from typing import Annotated

import msgspec

from tfx_vision.schemas import fields
from tfx_vision.schemas.fields import Record, Values

Natural = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Triple = tuple[float, float, float]


class Statistics(msgspec.Struct):
    """Exact integer totals, so that merging in any order gives the same result."""

    pixel_count: Natural = 0
    channel_sum: tuple[int, int, int] = (0, 0, 0)
    channel_square_sum: tuple[int, int, int] = (0, 0, 0)
    smallest: tuple[Natural, Natural] = (2**31, 2**31)
    largest: tuple[Natural, Natural] = (0, 0)
    formats: list[str] = []
    class_counts: dict[int, Natural] = {}
    longest: dict[str, Natural] = {}

    @classmethod
    def of(cls, record: Record, values: Values) -> "Statistics":
        size = values[fields.HEIGHT.key], values[fields.WIDTH.key]
        ids = values.get(fields.CLASS_IDS.key, ())
        return cls(
            values[fields.PIXEL_COUNT.key],
            values[fields.CHANNEL_SUM.key],
            values[fields.CHANNEL_SQUARES.key],
            size,
            size,
            [values[fields.FORMAT.key]],
            dict(zip(ids, values.get(fields.CLASS_COUNTS.key, ()), strict=True)),
            {field.key: len(values[field.key]) for field in record.varying},
        )

    @classmethod
    def total(cls, parts: Iterable["Statistics"]) -> "Statistics":
        total = cls()
        for part in parts:
            total.add(part)
        total.class_counts = dict(sorted(total.class_counts.items()))
        return total

    def add(self, other: "Statistics") -> None:
        self.pixel_count += other.pixel_count
        self.channel_sum = _plus(self.channel_sum, other.channel_sum)
        self.channel_square_sum = _plus(self.channel_square_sum, other.channel_square_sum)
        (low_h, low_w), (high_h, high_w) = other.smallest, other.largest
        self.smallest = min(self.smallest[0], low_h), min(self.smallest[1], low_w)
        self.largest = max(self.largest[0], high_h), max(self.largest[1], high_w)
        if other.formats != self.formats:
            self.formats = sorted({*self.formats, *other.formats})
        for class_id, count in other.class_counts.items():
            self.class_counts[class_id] = self.class_counts.get(class_id, 0) + count
        for key, length in other.longest.items():
            self.longest[key] = max(self.longest.get(key, 0), length)

    @property
    def mean(self) -> Triple:
        red, green, blue = (total / max(self.pixel_count, 1) for total in self.channel_sum)
        return red, green, blue

    @property
    def std(self) -> Triple:
        red, green, blue = (
            math.sqrt(max(squares / max(self.pixel_count, 1) - mean**2, 0))
            for squares, mean in zip(self.channel_square_sum, self.mean, strict=True)
        )
        return red, green, blue


def _plus(a: tuple[int, int, int], b: tuple[int, int, int]) -> tuple[int, int, int]:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]
