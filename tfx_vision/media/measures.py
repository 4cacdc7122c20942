"""Small numbers that describe a picture, so that no later stage needs its pixels."""

import math
import operator
from typing import NamedTuple

import cv2
import numpy as np

from tfx_vision.media.geometry import Array, resize

# Of a sketch's 256. A resized or recompressed copy differs in a few, and other pictures in half.
NEAR_BITS = 24
# Below this contrast, a picture's sketch is noise, or all zeros.
SKETCHABLE_FROM = 4.0

_THUMBNAIL = (32, 32)
_SMALL_PIXELS = 128 * 128
# OpenCV 5 measures three channels at once twice as fast as 4 does, and splits them more slowly.
_NORMS_ARE_FASTER = cv2.getVersionMajor() < 5
# The DCT's lowest rows, as whole numbers: their products are exact, and so alike on every machine.
_COSINES = np.rint(2**16 * np.cos(np.pi * np.outer(np.arange(16), np.arange(0.5, 32) / 32)))


class Measures(NamedTuple):
    pixel_count: int
    sums: list[int]
    square_sums: list[int]
    contrast: float
    thumbnail: Array

    def with_next(self, other: "Measures") -> "Measures":
        """Of frames together: their totals, the lowest contrast and the first thumbnail."""
        return Measures(
            self.pixel_count + other.pixel_count,
            list(map(operator.add, self.sums, other.sums)),
            list(map(operator.add, self.square_sums, other.square_sums)),
            min(self.contrast, other.contrast),
            self.thumbnail,
        )


def measure(pixels: Array, luma: Array | None = None) -> Measures:
    """Given the whole picture's `luma`, `pixels` may be a sample of it."""
    whole = pixels if luma is None else luma
    count = whole.shape[0] * whole.shape[1]
    sums, squares = _totals(pixels)
    if luma is not None:
        stands_for = count / (pixels.size // 3)
        sums, squares = ([round(total * stands_for) for total in kind] for kind in (sums, squares))
    variance = max([count * squares[channel] - sums[channel] ** 2 for channel in range(3)])
    return Measures(count, sums, squares, math.sqrt(max(variance, 0)) / count, _thumbnail(whole))


def _totals(pixels: Array) -> tuple[list[int], list[int]]:
    """Each channel's exact sum, and sum of squares."""
    count = pixels.size // 3
    if _NORMS_ARE_FASTER and count > _SMALL_PIXELS:
        planes = cv2.split(pixels)
        return (
            [round(cv2.norm(plane, cv2.NORM_L1)) for plane in planes],
            [round(cv2.norm(plane, cv2.NORM_L2SQR)) for plane in planes],
        )
    means, spreads = cv2.meanStdDev(pixels)
    sums, squares = [], []
    for (mean,), (spread,) in zip(means.tolist(), spreads.tolist(), strict=True):
        sums.append(round(mean * count))
        squares.append(round((mean * mean + spread * spread) * count))
    return sums, squares


def mean_colour(pixels: Array) -> tuple[int, ...]:
    """Of a few hundred evenly spread rows."""
    rows = pixels[:: len(pixels) // 256 | 1]
    return tuple(round(3 * total / rows.size) for total in cv2.sumElems(rows)[:3])


def _thumbnail(pixels: Array) -> Array:
    # Sampling to a power of two first keeps every step on OpenCV's vectorised paths.
    count = pixels.shape[0] * pixels.shape[1]
    side = 256 if count > 720 * 720 else 128 if count > _SMALL_PIXELS else 64
    if count < 400 * 400:
        return resize(cv2.resize(_grey(pixels), (side, side)), _THUMBNAIL)
    return resize(_grey(cv2.resize(pixels, (side, side))), _THUMBNAIL)


def _grey(pixels: Array) -> Array:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def sketch(thumbnail: Array) -> list[int]:
    """The signs of the 16x16 lowest frequencies, as four int64: stable under resizing and JPEG."""
    return np.packbits(_COSINES.dot(thumbnail).dot(_COSINES.T) > 0).view("<i8").tolist()


def change(first: Array, second: Array) -> float:
    """The largest difference of two thumbnails, in levels, so that a small object counts."""
    return cv2.norm(first, second, cv2.NORM_INF)


def unlikeness(first: Array, second: Array) -> float:
    """One minus their correlation, damped so that noise on flat frames stays near 0."""
    spread = sum(float(cv2.meanStdDev(frame)[1][0, 0]) ** 2 for frame in (first, second))
    difference = cv2.subtract(first, second, dtype=cv2.CV_16S)
    return float(cv2.meanStdDev(difference)[1][0, 0]) ** 2 / (spread + 50)
