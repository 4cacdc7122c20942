"""Running one stage on many small pictures in a row, while its code is in the processor's cache."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from tfx_vision.errors import BadItem
from tfx_vision.schemas.options import Size

Value = TypeVar("Value")

_MOST_PIXELS, _MOST_VALUES = 900_000, 32


def bursts(
    values: Iterable[Value], size: Callable[[Value], Size], longest: int | None, most_pixels: int
) -> Iterator[list[Value]]:
    """The values in short lists, with any fault after the last value before it."""
    most_values = min(longest or _MOST_VALUES, _MOST_VALUES)
    burst: list[Value] = []
    pixels = 0
    try:
        for value in values:
            burst.append(value)
            height, width = size(value)
            pixels += height * width
            if pixels >= most_pixels or len(burst) == most_values:
                yield burst
                burst, pixels = [], 0
    except BadItem:
        yield burst
        raise
    yield burst


def in_bursts(
    values: Iterable[Value], size: Callable[[Value], Size], longest: int | None = None
) -> Iterator[Value]:
    """The same values, but read a little ahead."""
    for burst in bursts(values, size, longest, _MOST_PIXELS):
        yield from burst
