"""SiamFC's crop around an object."""

import math
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from tfx_vision.media.geometry import Array, resize, size_of
from tfx_vision.media.measures import mean_colour
from tfx_vision.schemas.tasks.tracking import CROP_SIDE, EXEMPLAR_SIDE


class Cropper:
    """Cuts crops from one frame. Its mean colour fills what lies outside it."""

    def __init__(self, pixels: Array) -> None:
        self._pixels = pixels

    @cached_property
    def _mean(self) -> tuple[int, ...]:
        return mean_colour(self._pixels)

    def crop(self, box: Sequence[float]) -> tuple[Array, list[float]]:
        """The crop around an x,y,w,h box, and the box's height and width in it."""
        x, y, width, height = box
        context = (width + height) / 2
        side = max(
            1, round(math.sqrt((width + context) * (height + context)) * CROP_SIDE / EXEMPLAR_SIDE)
        )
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
