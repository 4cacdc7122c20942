"""Sizes past which input is refused. Each is set well above real use."""

from tfx_vision.errors import BadItem

# TensorFlow refuses to decode a JPEG of 2**29 bytes (179 megapixels) or more.
MAX_PIXELS = 170_000_000
MAX_FRAMES_PER_VIDEO = 20_000_000
MAX_FRAMES_PER_RECORD = 1024
# Half of what one protocol buffer can hold.
MAX_RECORD_BYTES = 1 << 30
MAX_ANNOTATION_BYTES = 2 << 30
MAX_BOXES_PER_IMAGE = 100_000


def check_pixels(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise BadItem(
            f"{width}x{height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels; "
            "shrink or tile the picture"
        )
