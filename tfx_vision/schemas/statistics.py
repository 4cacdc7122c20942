"""Totals over records, gathered while they are written."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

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
    def of(cls, record: Record, examples: Sequence[Values]) -> "Statistics":
        def column(field: fields.Field) -> list[Any]:
            return [values[field.key] for values in examples]

        heights, widths = column(fields.HEIGHT), column(fields.WIDTH)
        class_counts = defaultdict[int, int](int)
        if fields.CLASS_IDS in record.varying:
            ids, counts = (
                itertools.chain(*column(field)) for field in (fields.CLASS_IDS, fields.CLASS_COUNTS)
            )
            for class_id, count in zip(ids, counts, strict=True):
                class_counts[class_id] += count
        return cls(
            sum(column(fields.PIXEL_COUNT)),
            _by_channel(*column(fields.CHANNEL_SUM)),
            _by_channel(*column(fields.CHANNEL_SQUARES)),
            (min(heights), min(widths)),
            (max(heights), max(widths)),
            sorted(set(column(fields.FORMAT))),
            class_counts,
            {field.key: max(map(len, column(field))) for field in record.varying},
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
        self.channel_sum = _by_channel(self.channel_sum, other.channel_sum)
        self.channel_square_sum = _by_channel(self.channel_square_sum, other.channel_square_sum)
        (low_h, low_w), (high_h, high_w) = other.smallest, other.largest
        self.smallest = min(self.smallest[0], low_h), min(self.smallest[1], low_w)
        self.largest = max(self.largest[0], high_h), max(self.largest[1], high_w)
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


def _by_channel(*totals: Sequence[int]) -> tuple[int, int, int]:
    red, green, blue = map(sum, zip(*totals, strict=True))
    return red, green, blue
