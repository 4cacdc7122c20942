"""Small numbers that describe a picture, so that no later stage needs its pixels."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from tfx_vision.media.geometry import Array, resize

_THUMBNAIL = (32, 32)


class Measures(NamedTuple):
    pixel_count: int
    sums: list[int]
    square_sums: list[int]
    contrast: float
    thumbnail: Array


def measure(pixels: Array, stands_for: int = 1) -> Measures:
    """Each of a sample's pixels `stands_for` several of the picture's."""
    count = pixels.shape[0] * pixels.shape[1] * stands_for
    # OpenCV's norms are several times as fast as its sums and means, but take one channel.
    planes = cv2.split(pixels)
    sums = [round(cv2.norm(plane, cv2.NORM_L1)) * stands_for for plane in planes]
    squares = [round(cv2.norm(plane, cv2.NORM_L2SQR)) * stands_for for plane in planes]
    variance = max(count * square - total**2 for total, square in zip(sums, squares, strict=True))
    return Measures(count, sums, squares, math.sqrt(max(variance, 0)) / count, _thumbnail(pixels))


def mean_colour(pixels: Array) -> tuple[int, ...]:
    """Of a few hundred evenly spread rows."""
    planes = cv2.split(pixels[:: len(pixels) // 256 | 1])
    return tuple(round(cv2.norm(plane, cv2.NORM_L1) / plane.size) for plane in planes)


def _thumbnail(pixels: Array) -> Array:
    # Sampling to a power of two first keeps every step on OpenCV's vectorised paths.
    side = 256 if pixels.size > 3 * 720 * 720 else 128 if pixels.size > 3 * 128 * 128 else 64
    if pixels.size < 3 * 400 * 400:
        grey = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (side, side))
    else:
        grey = cv2.cvtColor(cv2.resize(pixels, (side, side)), cv2.COLOR_RGB2GRAY)
    return resize(grey, _THUMBNAIL)


def sketch(thumbnail: Array) -> list[int]:
    """The signs of the 16x16 lowest frequencies, as four int64: stable under resizing and JPEG."""
    signs = cv2.dct(thumbnail.astype(np.float32))[:16, :16] > 0
    return np.packbits(signs).view("<i8").tolist()


def change(first: Array, second: Array) -> float:
    """The largest difference of two thumbnails, in levels, so that a small object counts."""
    return cv2.norm(first, second, cv2.NORM_INF)


def unlikeness(first: Array, second: Array) -> float:
    """One minus their correlation, damped so that noise on flat frames stays near 0."""
    spread = sum(float(cv2.meanStdDev(frame)[1][0, 0]) ** 2 for frame in (first, second))
    difference = cv2.subtract(first, second, dtype=cv2.CV_16S)
    return float(cv2.meanStdDev(difference)[1][0, 0]) ** 2 / (spread + 50)
