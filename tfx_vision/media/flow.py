"""Optical flow: ground-truth files, and flow computed from frames."""

import struct
import threading
from typing import NamedTuple

import cv2
import numpy as np

from tfx_vision.errors import BadItem
from tfx_vision.limits import check_pixels
from tfx_vision.media.depth import decode_deep_colour, is_deep_colour
from tfx_vision.media.geometry import Array
from tfx_vision.media.images import open_image
from tfx_vision.schemas.options import Size

_UNKNOWN_FROM = 1e9
# DIS matches 8-pixel patches over a pyramid, and loses small objects below this shorter side.
_WORKING_SIDE = 128
_SMALLEST_SIDE = 48


class FlowField(NamedTuple):
    """[H, W, 2] float32 u,v, zero where it is unknown. `valid` is None when all is known."""

    vectors: Array
    valid: Array | None = None
    non_finite: int = 0

    @classmethod
    def checked(cls, vectors: Array) -> "FlowField":
        """Marks as unknown what is not finite, or is the .flo format's 1e9."""
        known = np.abs(vectors) < _UNKNOWN_FROM
        if known.all():
            return cls(vectors)
        valid = known[..., 0] & known[..., 1]
        non_finite = int((~np.isfinite(vectors)).any(axis=-1).sum())
        return cls(vectors, None, non_finite).only(valid)

    def only(self, valid: Array) -> "FlowField":
        if valid.all():
            return self
        valid = valid if self.valid is None else valid & self.valid
        return FlowField(
            np.where(valid[..., None], self.vectors, np.float32(0)), valid, self.non_finite
        )


def decode_flow(data: bytes) -> FlowField:
    """Reads a Middlebury .flo file or a KITTI 16-bit PNG."""
    if data.startswith(b"\x89PNG"):
        return _decode_kitti(data)
    if len(data) < 12 or not data.startswith(b"PIEH"):
        raise BadItem("is neither a .flo file nor a KITTI flow PNG; restore or remove it")
    width, height = struct.unpack_from("<ii", data, 4)
    check_pixels(height, width)
    if min(height, width) < 1 or len(data) != 12 + 8 * height * width:
        raise BadItem(
            f"has {len(data):,} bytes, which does not fit its stated {width}x{height}; restore it"
        )
    return FlowField.checked(np.frombuffer(data, "<f4", offset=12).reshape(height, width, 2))


def _decode_kitti(data: bytes) -> FlowField:
    with open_image(data) as image:
        if not is_deep_colour(image, data):
            raise BadItem("is not a 16-bit RGB PNG; give KITTI's flow files, not their pictures")
        rgb = decode_deep_colour(image, data)
    vectors = (rgb[..., :2].astype(np.float32, order="C") - 32_768) / 64
    return FlowField(vectors).only(rgb[..., 2] > 0)


class FlowEstimator:
    """Computes flow between grey frames of `size`, to be stored at a size that is no larger."""

    def __init__(self, method: str, source: Size, stored: Size) -> None:
        self._method = method
        side = max(min(stored), min(min(source), _WORKING_SIDE), _SMALLEST_SIDE)
        # DIS works at half size. For small fields, spare it the halving and the doubling.
        self._is_halved = method == "dis" and side == _WORKING_SIDE >= 3 * min(stored)
        factor = side / min(stored) / (2 if self._is_halved else 1)
        self.size: Size = round(stored[0] * factor), round(stored[1] * factor)

    def __call__(self, first: Array, second: Array) -> Array:
        if self._method == "farneback":
            return cv2.calcOpticalFlowFarneback(first, second, None, 0.5, 4, 15, 3, 5, 1.1, 0)
        if self._is_halved:
            return _SMALL_FIELDS(first, second)
        estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        # The preset stops at a quarter of the resolution.
        estimator.setFinestScale(1)
        return estimator.calc(first, second, None)


class _SmallFields(threading.local):
    """DIS for a field that will be shrunk, refined once and not at every level of its pyramid.

    A median drops stray matches, which lets the patches be sparser. The settings were chosen on
    Sintel, KITTI, FlyingChairs and generated scenes, to keep the preset's mean error.
    """

    def __init__(self) -> None:
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._search.setFinestScale(0)
        self._search.setPatchStride(5)
        self._search.setGradientDescentIterations(10)
        self._search.setVariationalRefinementIterations(0)
        self._refinement = cv2.VariationalRefinement.create()
        self._refinement.setFixedPointIterations(4)
        self._refinement.setSorIterations(3)
        self._refinement.setOmega(1.9)

    def __call__(self, first: Array, second: Array) -> Array:
        matches = cv2.medianBlur(self._search.calc(first, second, None), 3)
        return self._refinement.calc(first, second, matches)


_SMALL_FIELDS = _SmallFields()
