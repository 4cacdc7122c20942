"""SiamFC's crop around an object."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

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
        x, y, width, height = (value / self._shrunk for value in box)
        side = _side(box) / self._shrunk
        # Sampling more than two pixels apart would alias, so a large region is halved first.
        ratio, size = 1, size_of(self._pixels)
        while 2 * ratio <= min(side / CROP_SIDE, *size):
            ratio *= 2
        step = side / CROP_SIDE / ratio
        spans, starts, is_inside = [], [], True
        for centre, length in zip((y + height / 2, x + width / 2), size, strict=True):
            start, end = centre / ratio - 0.5 - step * (CROP_SIDE - 1) / 2, length // ratio
            wanted = math.floor(start), math.floor(start + step * (CROP_SIDE - 1)) + 2
            low = min(max(wanted[0], 0), end - 1)
            high = max(min(wanted[1], end), low + 1)
            is_inside &= (low, high) == wanted
            spans.append(slice(low * ratio, high * ratio))
            starts.append(start - low)
        region = self._pixels[spans[0], spans[1]]
        pixels = cv2.warpAffine(
            resize(region, (region.shape[0] // ratio, region.shape[1] // ratio)),
            np.array([[step, 0, starts[1]], [0, step, starts[0]]]),
            (CROP_SIDE, CROP_SIDE),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE if is_inside else cv2.BORDER_CONSTANT,
            borderValue=(0,) if is_inside else self._mean,
        )
        return pixels, [height * CROP_SIDE / side, width * CROP_SIDE / side]
