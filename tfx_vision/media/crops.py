"""SiamFC's crop around an object."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from tfx_vision.media.geometry import Array, resize, size_of
from tfx_vision.media.measures import mean_colour
from tfx_vision.schemas.options import Size
from tfx_vision.schemas.tasks.tracking import CROP_SIDE, EXEMPLAR_SIDE


def _side(box: Sequence[float]) -> int:
    """Of the square in the source that the crop shows."""
    width, height = box[2:]
    context = (width + height) / 2
    exemplar = math.sqrt((width + context) * (height + context))
    return max(1, round(exemplar * CROP_SIDE / EXEMPLAR_SIDE))


def enough_for_crops(size: Size, boxes: Iterable[Sequence[float] | None]) -> Size:
    """The smallest frame in which no crop is enlarged. Without a box, the frame is the crop."""
    side = min(CROP_SIDE if box is None else _side(box) for box in boxes)
    return math.ceil(size[0] * CROP_SIDE / side), math.ceil(size[1] * CROP_SIDE / side)


class _Axis(NamedTuple):
    """Whole pixels to resize by `zoom`. The crop follows the first `margin` of the result."""

    start: int
    stop: int
    zoom: float
    margin: int

    @classmethod
    def around(cls, centre: float, side: float) -> "_Axis":
        """A resize takes half the time of a warp, but starts on a whole pixel.

        The zoom gives way, by half a pixel at the crop's edge at most, so that the centre is exact.
        """
        # An enlarged crop's first pixel also draws on the one before it.
        start = math.floor(centre - side / 2 - (side < CROP_SIDE))
        margin = round((centre - start - side / 2) * CROP_SIDE / side)
        zoom = (margin + CROP_SIDE / 2) / (centre - start)
        return cls(start, math.ceil(centre + CROP_SIDE / 2 / zoom) + 1, zoom, margin)


class Cropper:
    """Cuts crops from one frame. Its mean colour fills what lies outside it."""

    def __init__(self, pixels: Array, shrunk: int = 1) -> None:
        """Boxes are in the source's pixels, which are `shrunk` times as many each way."""
        self._pixels, self._shrunk = pixels, shrunk

    @cached_property
    def _mean(self) -> tuple[int, ...]:
        return mean_colour(self._pixels)

    def crop(self, box: Sequence[float]) -> tuple[Array, list[float]]:
        """The crop around an x,y,w,h box, and the box's height and width in it."""
        x, y, width, height = box
        side = _side(box)
        # Sampling more than two pixels apart would alias, so a large region is halved first.
        ratio = 1
        while 2 * ratio * self._shrunk * CROP_SIDE <= side:
            ratio *= 2
        unit = ratio * self._shrunk
        rows, columns = (
            _Axis.around(centre / unit, side / unit) for centre in (y + height / 2, x + width / 2)
        )
        region = self._region(rows, columns, ratio)
        pixels = cv2.resize(region, None, fx=columns.zoom, fy=rows.zoom)
        return (
            pixels[rows.margin :, columns.margin :][:CROP_SIDE, :CROP_SIDE],
            [height * rows.zoom / unit, width * columns.zoom / unit],
        )

    def _region(self, rows: _Axis, columns: _Axis, ratio: int) -> Array:
        """Part of the frame at 1/`ratio` of its size."""
        height, width = (length // ratio for length in size_of(self._pixels))
        top, bottom = max(rows.start, 0), min(rows.stop, height)
        left, right = max(columns.start, 0), min(columns.stop, width)
        if top >= bottom or left >= right:
            size = rows.stop - rows.start, columns.stop - columns.start
            return np.full((*size, 3), self._mean, np.uint8)
        inside = self._pixels[top * ratio : bottom * ratio, left * ratio : right * ratio]
        inside = resize(inside, (bottom - top, right - left))
        border = top - rows.start, rows.stop - bottom, left - columns.start, columns.stop - right
        if not any(border):
            return inside
        return cv2.copyMakeBorder(inside, *border, cv2.BORDER_CONSTANT, value=self._mean)
