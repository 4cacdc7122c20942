"""Decoded video frames to sRGB, scaled while they are still planes."""

import functools
import threading
from collections.abc import Iterator
from typing import NamedTuple, cast

import av
import cv2
import numpy as np

from tfx_vision.media.geometry import Array, Orientation, resize, size_of
from tfx_vision.schemas.options import Size

# Luma weights of red and blue, by ITU-T H.273 matrix code. Untagged video is BT.601, as in ffmpeg.
_BT601 = (0.299, 0.114)
_LUMA_WEIGHTS = {
    1: (0.2126, 0.0722),
    4: (0.30, 0.11),
    7: (0.212, 0.087),
    9: (0.2627, 0.0593),
    10: (0.2627, 0.0593),
}
_ORDINARY = ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p")
_LIMITED_RANGE, _FULL_RANGE = 1, 2
# SWS_AREA | SWS_ACCURATE_RND. Without the second, colour is a level low and grey turns green.
_AREA_ROUNDED = 0x20 | 0x40000
_PQ, _HLG = 16, 18
_BT2020_PRIMARIES = 9
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_BT2020_LUMA = np.array([[0.2627, 0.6780, 0.0593]], np.float32)
# ITU-R BT.2408: paper white is 203 cd/m2 on a display that peaks at 1,000.
_WHITE_NITS, _PEAK_NITS = 203.0, 1000.0
_KNEE = 0.75
_LEVELS = 4096
_SAMPLE_SIDE = 64

_per_thread = threading.local()


class ScaledPlanes(NamedTuple):
    """Full-range 4:2:0, still in the source's colour matrix and not yet turned upright."""

    frame: av.VideoFrame
    matrix_code: int
    turn: Orientation


class JpegPlanes(NamedTuple):
    """Full-range BT.601 with colour at half size, as in JPEG, and a sample of it as RGB."""

    luma: Array
    blue: Array
    red: Array
    sample: Array


def frame_to_rgb(frame: av.VideoFrame, size: Size) -> Array:
    """The frame as uint8 sRGB of this size, not yet turned upright."""
    layout = frame.format
    if layout.is_rgb or layout.has_palette or len(layout.components) < 3:
        return resize(frame.to_ndarray(format="rgb24"), size)
    is_planar = layout.name.startswith("yuv") and layout.is_planar and not layout.is_big_endian
    planar = frame if is_planar else frame.reformat(format="yuv444p16le")
    bits = planar.format.components[0].bits
    yuv = cv2.merge([resize(plane, size) for plane in _planes(planar, bits)])
    matrix = _yuv_to_rgb(frame.colorspace, _is_full_range(frame), bits)
    if _is_wide(frame):
        return _wide_to_srgb(cv2.transform(yuv.astype(np.float32), matrix / 255), frame.color_trc)
    rgb = cv2.transform(yuv, matrix)
    return rgb if bits == 8 else cv2.convertScaleAbs(rgb)


def scale_planes(frame: av.VideoFrame, size: Size, turn: Orientation) -> ScaledPlanes | None:
    """Skips the trip through RGB for ordinary 8-bit video at an even size; else None."""
    if frame.format.name not in _ORDINARY or _is_wide(frame) or size[0] % 2 or size[1] % 2:
        return None
    if not hasattr(_per_thread, "scaler"):
        _per_thread.scaler = av.video.reformatter.VideoReformatter()
    # FFmpeg scales and stretches the range in one pass; changing the matrix would take it via RGB.
    source_range = _FULL_RANGE if _is_full_range(frame) else _LIMITED_RANGE
    scaled = _per_thread.scaler.reformat(
        frame,
        size[1],
        size[0],
        "yuv420p",
        interpolation=_AREA_ROUNDED,
        threads=1,
        src_color_range=source_range,
        dst_color_range=_FULL_RANGE,
    )
    return ScaledPlanes(scaled, frame.colorspace, turn)


def to_jpeg_planes(scaled: ScaledPlanes) -> JpegPlanes:
    luma, blue, red = _planes(scaled.frame, 8)
    size = size_of(luma)
    if scaled.matrix_code in _LUMA_WEIGHTS:
        halved = cv2.merge([luma[::2, ::2], blue, red])
        tint, blue, red = cv2.split(cv2.transform(halved, _to_bt601(scaled.matrix_code)))
        luma = cv2.addWeighted(luma, 1, cv2.resize(tint, size[::-1]), 0.5, -64)
    step = 2 * max(1, min(size) // (2 * _SAMPLE_SIDE))
    few = size[1] // step, size[0] // step
    sample = cv2.merge(
        [cv2.resize(p, few, interpolation=cv2.INTER_NEAREST) for p in (luma, blue, red)]
    )
    sample = cv2.transform(sample, _yuv_to_rgb(0, True, 8))
    return JpegPlanes(*map(scaled.turn.apply, (luma, blue, red, sample)))


def _planes(frame: av.VideoFrame, bits: int) -> Iterator[Array]:
    for plane in frame.planes[:3]:
        values = np.frombuffer(cast(bytes, plane), np.uint8 if bits == 8 else "<u2")
        yield values.reshape(plane.height, -1)[:, : plane.width]


def _is_full_range(frame: av.VideoFrame) -> bool:
    return frame.color_range == _FULL_RANGE or frame.format.name.startswith("yuvj")


def _is_wide(frame: av.VideoFrame) -> bool:
    return frame.color_trc in (_PQ, _HLG) or frame.color_primaries == _BT2020_PRIMARIES


@functools.cache
def _to_bt601(matrix_code: int) -> Array:
    """Gives 128 + twice what the colour adds to luma, and then the two new colour values."""
    source, target = (
        np.vstack([_yuv_to_rgb(code, True, 8), [0, 0, 0, 1]]) for code in (matrix_code, 0)
    )
    matrix = np.linalg.solve(target, source)[:3]
    matrix[0] = 2 * matrix[0] + (-2, 0, 0, 128)
    return matrix.astype(np.float32)


@functools.cache
def _yuv_to_rgb(matrix_code: int, full_range: bool, bits: int) -> Array:
    """The 3x4 affine map from code values to R, G, B on the 0..255 scale."""
    red, blue = _LUMA_WEIGHTS.get(matrix_code, _BT601)
    green = 1 - red - blue
    mix = np.array(
        [
            [1, 0, 2 * (1 - red)],
            [1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green],
            [1, 2 * (1 - blue), 0],
        ]
    )
    step = 1 << (bits - 8)
    span = np.full(3, 2**bits - 1) if full_range else np.array([219, 224, 224]) * step
    zero = np.array([0 if full_range else 16, 128, 128]) * step
    linear = mix * 255 / span
    return np.column_stack([linear, -linear @ zero]).astype(np.float32)


def _wide_to_srgb(signal: Array, transfer: int) -> Array:
    """Maps BT.2020 to sRGB. HDR keeps its mid-tones, and its highlights roll off to white."""
    light = _look_up(_to_light(transfer), signal)
    if transfer == _HLG:
        # The display applies a gamma of 1.2 to luminance (ITU-R BT.2100).
        light *= (cv2.transform(light, _BT2020_LUMA) ** 0.2 * _PEAK_NITS / _WHITE_NITS)[..., None]
    light = cv2.transform(light, _BT2020_TO_BT709).clip(min=0)
    if transfer in (_PQ, _HLG):
        # One gain for all three channels keeps the hue.
        peak = np.maximum(functools.reduce(np.maximum, cv2.split(light)), _KNEE)
        excess = (peak - _KNEE) / (1 - _KNEE)
        light *= ((_KNEE + (1 - _KNEE) * excess / (1 + excess)) / peak)[..., None]
    return _look_up(_to_srgb(), light)


def _look_up(table: Array, values: Array) -> Array:
    return table[(values.clip(0, 1) * (_LEVELS - 1) + 0.5).astype(np.uint16)]


@functools.cache
def _to_light(transfer: int) -> Array:
    signal = np.linspace(0, 1, _LEVELS)
    if transfer == _PQ:
        power = signal ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        light = ratio ** (1 / 0.1593017578125) * 10_000 / _WHITE_NITS
    elif transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, bright)
    else:
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return light.astype(np.float32)


@functools.cache
def _to_srgb() -> Array:
    light = np.linspace(0, 1, _LEVELS)
    signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(signal * 255).astype(np.uint8)
