"""Running one stage on many small pictures in a row, while its code is in the processor's cache."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from tfx_vision.errors import BadItem
from tfx_vision.schemas.options import Size

Value = TypeVar("Value")

_MOST_PIXELS, _MOST_VALUES = 900_000, 32


def in_bursts(values: Iterable[Value], size: Callable[[Value], Size]) -> Iterator[Value]:
    """The same values, with any fault in the same place, but read a little ahead."""
    burst: list[Value] = []
    pixels = 0
    try:
        for value in values:
            burst.append(value)
            height, width = size(value)
            pixels += height * width
            if pixels >= _MOST_PIXELS or len(burst) == _MOST_VALUES:
                yield from burst
                burst, pixels = [], 0
    except BadItem:
        yield from burst
        raise
    yield from burst
