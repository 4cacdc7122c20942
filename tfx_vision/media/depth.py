"""Pictures with more than 8 bits a channel, brought to 8."""

from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image

from tfx_vision.errors import BadItem
from tfx_vision.media.geometry import Array
from tfx_vision.schemas.options import Levels

# A narrower range, such as a 12-bit camera's, has at most 16 high bytes.
_LEAST_RANGE = 4096
_SEPARATE_PLANES = 2


def to_8_bits(values: Array, levels: Levels | None) -> Array:
    """Black to white become 0 to 255. Without `levels`, 16 bits keep their high byte."""
    if levels:
        black, white = levels
        shown = np.nan_to_num(values.astype(np.float32), nan=black).clip(black, white)
        return ((shown - black) * (255 / (white - black)) + 0.5).astype(np.uint8)
    if values.dtype.kind == "f":
        raise BadItem(
            "holds floating-point pixels of unknown range; give --white-level and --black-level"
        )
    low, high = int(values.min()), int(values.max())
    # 8 bits become 16 by a factor of 256 or 257, and then the high byte loses nothing.
    is_flattened = 0 < high - low < _LEAST_RANGE and (values % 257).any() and (values % 256).any()
    if is_flattened or low < 0 or high > 65_535:
        raise BadItem(
            f"holds values from {low} to {high}, which a scale of 0 to 65535 would flatten or "
            "clip; give --white-level (4095 for 12 bits, 65535 for 16) and any --black-level"
        )
    return (values >> 8).astype(np.uint8)


def high_bytes_serve(image: Image.Image, pixels: Array) -> bool:
    """Whether Pillow's reading of deep colour is right, and has range enough."""
    is_scrambled = _has_planes(image) and image.info.get("compression") == "raw"
    return not is_scrambled and bool(np.ptp(pixels) > _LEAST_RANGE >> 8)


def tiff_tag(image: Image.Image, tag: ExifTags.Base) -> Any:
    """None in other formats, whose EXIF may hold the same tags."""
    return getattr(image, "tag_v2", {}).get(tag)


def _has_planes(image: Image.Image) -> bool:
    return bool(tiff_tag(image, ExifTags.Base.PlanarConfiguration) == _SEPARATE_PLANES)


def is_deep_colour(image: Image.Image, data: bytes) -> bool:
    """Whether Pillow, which keeps only the high byte of colour, would lose any bits."""
    if image.format == "TIFF":
        depths = tiff_tag(image, ExifTags.Base.BitsPerSample) or ()
        return image.mode in ("RGB", "RGBA") and 16 in np.ravel(depths)
    # Byte 24 of a PNG is its bit depth.
    return image.format == "PNG" and image.mode in ("RGB", "RGBA") and data[24] == 16


def decode_deep_colour(image: Image.Image, data: bytes) -> Array:
    """uint16 RGB. As in Pillow, a TIFF comes upright, and a PNG as it is stored."""
    if _has_planes(image):  # OpenCV scrambles them.
        raise BadItem("keeps its 16-bit channels in separate planes; save them interleaved")
    bgr = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if bgr is None:
        raise BadItem(
            "has 16-bit colour that we cannot decompress; save it as PNG, or with Deflate"
        )
    return bgr[..., 2::-1]
