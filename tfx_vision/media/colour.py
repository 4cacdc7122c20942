"""Decoded video frames to sRGB, scaled while they are still planes."""

import functools
from typing import cast

import av
import cv2
import numpy as np

from tfx_vision.media.geometry import Array, resize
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
_FULL_RANGE = 2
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


def frame_to_rgb(frame: av.VideoFrame, size: Size) -> Array:
    """The frame as uint8 sRGB of this size, not yet turned upright."""
    layout = frame.format
    if layout.is_rgb or layout.has_palette or len(layout.components) < 3:
        return resize(frame.to_ndarray(format="rgb24"), size)
    matrix_code, transfer, primaries = frame.colorspace, frame.color_trc, frame.color_primaries
    full_range = frame.color_range == _FULL_RANGE or layout.name.startswith("yuvj")
    if not (layout.name.startswith("yuv") and layout.is_planar and not layout.is_big_endian):
        frame = frame.reformat(format="yuv444p16le")
    bits = frame.format.components[0].bits
    planes = [
        np.frombuffer(cast(bytes, plane), np.uint8 if bits == 8 else "<u2").reshape(
            plane.height, -1
        )
        for plane in frame.planes[:3]
    ]
    yuv = cv2.merge(
        [
            resize(data[:, : plane.width], size)
            for data, plane in zip(planes, frame.planes, strict=False)
        ]
    )
    matrix = _yuv_to_rgb(matrix_code, full_range, bits)
    if transfer in (_PQ, _HLG) or primaries == _BT2020_PRIMARIES:
        signal = cv2.transform(yuv.astype(np.float32), matrix / 255)
        return _wide_to_srgb(signal, transfer)
    rgb = cv2.transform(yuv, matrix)
    return rgb if bits == 8 else cv2.convertScaleAbs(rgb)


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
