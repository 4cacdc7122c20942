"""One resize, crop, pad and flip, drawn for an example and shared by all of its fields."""

import math
from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf

from tfx_vision.inputs.draws import Draws, Number
from tfx_vision.inputs.scalars import count_true, double, is_static, larger, nearest, real, smaller
from tfx_vision.schemas.options import Size

Pair = tuple[Number, Number]
"""Rows, then columns."""

JPEG_HALVINGS = 3
"""The decoder scales by up to an eighth."""
_ANY_HALVINGS = 12


def _ratios(count: int) -> np.ndarray:
    return 2 ** np.arange(1, count + 1, dtype=np.int32)


def halvings(window: Pair, scaled: Pair, most: int, corner: Pair = (0, 0)) -> Number:
    """How often a window can be halved exactly and still cover `scaled`."""
    if not most:
        return 0
    ratios = _ratios(most)
    fits = [
        (side >= ratios * new) & (side % ratios == 0)
        for side, new in zip(window, scaled, strict=True)
    ]
    flags = [*fits, *(start % ratios == 0 for start in corner)]
    return count_true(np.all(flags, 0) if is_static(*flags) else tf.reduce_all(tf.stack(flags), 0))


def _most_shrinking(source: Pair, scaled: Pair) -> tuple[float, float]:
    """Where sizes are fixed, this spares the graph the cases that cannot arise."""
    if not is_static(*source, *scaled):
        return math.inf, math.inf
    return source[0] / scaled[0], source[1] / scaled[1]


def _most_halvings(shrinking: tuple[float, float]) -> int:
    return int(np.sum(_ratios(_ANY_HALVINGS) <= min(shrinking)))


@dataclass(frozen=True)
class View:
    """The source's `window` at `corner` is resized to `scaled`, and put at `offset` in `output`."""

    source: Pair
    corner: Pair
    window: Pair
    scaled: Pair
    offset: Pair
    output: Pair
    flip_columns: Number = False
    flip_rows: Number = False
    shrinks_at_most: float = math.inf
    """A promise about `window` over `scaled`, for where the sizes alone give no bound."""

    @property
    def _shrinking(self) -> tuple[float, float]:
        rows, columns = _most_shrinking(self.source, self.scaled)
        return min(rows, self.shrinks_at_most), min(columns, self.shrinks_at_most)

    @property
    def most_halvings(self) -> int:
        return _most_halvings(self._shrinking)

    @property
    def may_alias(self) -> bool:
        """Whether bilinear sampling could skip pixels."""
        return max(self._shrinking) > 2

    @property
    def resizes(self) -> bool:
        return not _surely_equal(self.window, self.scaled)

    @property
    def is_whole(self) -> bool:
        return _surely_equal(self.window, self.source)

    @property
    def fills_output(self) -> bool:
        return _surely_equal(self.scaled, self.output)

    @classmethod
    def cropped(cls, source: Pair, scaled: Pair, output: Pair, draws: Draws) -> "View":
        """Resizes the source to `scaled`, then cuts or pads it to `output`."""
        spare = [side - out for side, out in zip(scaled, output, strict=True)]
        moves = [draws.up_to("crop", abs(extra), abs(extra) // 2) for extra in spare]
        cut = _pair(
            smaller(move, larger(extra, 0)) for move, extra in zip(moves, spare, strict=True)
        )
        pad = _pair(
            smaller(move, larger(-extra, 0)) if not is_static(extra) or extra < 0 else 0
            for move, extra in zip(moves, spare, strict=True)
        )
        if _surely_equal(source, scaled):
            # Nothing is resized, so only the crop need be decoded.
            window = _pair(map(smaller, source, output))
            return cls(source, cut, window, window, pad, output)
        return cls(source, (0, 0), source, scaled, (pad[0] - cut[0], pad[1] - cut[1]), output)

    @classmethod
    def fitted(cls, source: Pair, output: Size, enlarge: bool, cover: bool = False) -> "View":
        """Centres the picture in the output, or with `cover` over it, keeping its shape."""
        factors = [double(out) / double(side) for out, side in zip(output, source, strict=True)]
        factor = larger(*factors) if cover else smaller(*factors)
        factor = factor if enlarge else smaller(factor, 1.0)
        return cls.cropped(
            source, _pair(nearest(double(side) * factor) for side in source), output, Draws()
        )

    @classmethod
    def zoomed(cls, source: Pair, wanted: Pair, output: Size, draws: Draws, step: str) -> "View":
        """Shows a region of about `wanted` source pixels, padding where the source is smaller."""
        window = _pair(
            smaller(nearest(size), side) for size, side in zip(wanted, source, strict=True)
        )
        scaled = _pair(
            smaller(nearest(real(side) * real(out) / smaller(size, real(nearest(size)))), out)
            for side, size, out in zip(window, wanted, output, strict=True)
        )
        window, corner = _placed(source, window, scaled, draws, step)
        offset = _pair(
            draws.up_to(step, out - side, (out - side) // 2)
            for out, side in zip(output, scaled, strict=True)
        )
        return cls(source, corner, window, scaled, offset, output)

    @classmethod
    def region(cls, source: Pair, window: Pair, output: Size, draws: Draws, step: str) -> "View":
        """Fills the output with a window of about this size, which fits in the source."""
        window, corner = _placed(source, window, output, draws, step)
        return cls(source, corner, window, output, (0, 0), output)

    def flipped(self, draws: Draws) -> "View":
        return replace(
            self, flip_columns=draws.chance("flip"), flip_rows=draws.chance("vertical_flip")
        )

    @property
    def zoom(self) -> tf.Tensor:
        """Output pixels per source pixel, as (y, x)."""
        return tf.stack(
            [real(new) / real(old) for new, old in zip(self.scaled, self.window, strict=True)]
        )

    def moved(self, points: Number) -> tf.Tensor:
        """Source (y, x) coordinates as output ones, before any flip."""
        return (points - as_vector(self.corner)) * self.zoom + as_vector(self.offset)


def _placed(source: Pair, window: Pair, scaled: Pair, draws: Draws, step: str) -> tuple[Pair, Pair]:
    """A window and its corner, on the JPEG decoder's grid where that lets it shrink them."""
    if not (most := min(_most_halvings(_most_shrinking(source, scaled)), JPEG_HALVINGS)):
        spares = [side - size for side, size in zip(source, window, strict=True)]
        return window, _pair(draws.up_to(step, extra, extra // 2) for extra in spares)
    spare = smaller(window[0] // scaled[0], window[1] // scaled[1])
    grid = 2 ** count_true(spare >= _ratios(most))
    window = _pair(side // grid * grid for side in window)
    spares = [(side - size) // grid for side, size in zip(source, window, strict=True)]
    return window, _pair(draws.up_to(step, extra, extra // 2) * grid for extra in spares)


def as_vector(pair: Pair) -> tf.Tensor:
    return tf.stack([real(value) for value in pair])


def _pair(values: Number) -> Pair:
    rows, columns = values
    return rows, columns


def _surely_equal(a: Pair, b: Pair) -> bool:
    return all(x is y or (is_static(x, y) and x == y) for x, y in zip(a, b, strict=True))
