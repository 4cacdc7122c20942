"""Running one stage on many small pictures in a row, while its code is in the processor's cache."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from tfx_vision.conversion.threads import ordered_map
from tfx_vision.errors import BadItem
from tfx_vision.schemas.options import Size

Value = TypeVar("Value")
Out = TypeVar("Out")

_MOST_PIXELS, _MOST_VALUES = 2_700_000, 32


def in_bursts(
    values: Iterable[Value], size: Callable[[Value], Size], longest: int | None = None
) -> Iterator[Value]:
    """The same values, with any fault in the same place, but read a little ahead."""
    for burst in _bursts(values, size, longest):
        yield from burst


def map_in_bursts(
    function: Callable[[Value], Out],
    values: Iterable[Value],
    size: Callable[[Value], Size],
    threads: int,
    longest: int | None = None,
) -> Iterator[Out]:
    """`ordered_map`, a burst at a time."""
    bursts = _bursts(values, size, longest)
    for results in ordered_map(lambda burst: list(map(function, burst)), bursts, threads):
        yield from results


def _bursts(
    values: Iterable[Value], size: Callable[[Value], Size], longest: int | None
) -> Iterator[list[Value]]:
    burst: list[Value] = []
    pixels = 0
    try:
        for value in values:
            burst.append(value)
            height, width = size(value)
            pixels += height * width
            has_room = pixels + height * width <= _MOST_PIXELS
            if not has_room or len(burst) in (longest, _MOST_VALUES):
                yield burst
                burst, pixels = [], 0
    except BadItem:
        yield burst
        raise
    yield burst
