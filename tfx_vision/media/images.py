"""Still images: decode whatever users bring, and store what TensorFlow reads rightly."""

import contextlib
import io
import re
import struct
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import av
import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image

from tfx_vision.errors import BadItem
from tfx_vision.limits import MAX_PIXELS, check_pixels
from tfx_vision.media.colour import JpegPlanes
from tfx_vision.media.depth import (
    decode_deep_colour,
    high_bytes_serve,
    is_deep_colour,
    tiff_tag,
    to_8_bits,
)
from tfx_vision.media.geometry import Array, Orientation, size_of
from tfx_vision.schemas.options import Levels, Size

IMAGE_SUFFIXES = frozenset({
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".gif",
    ".ppm", ".pgm", ".pbm", ".pnm", ".heic",
})  # fmt: skip
# Named so that no file can reach a plugin that runs another program, such as EPS.
_PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "GIF", "PPM")
_EXIF_ORIENTATIONS = {
    2: Orientation(False, False, True),
    3: Orientation(False, True, True),
    4: Orientation(False, True, False),
    5: Orientation(True, False, False),
    6: Orientation(True, False, True),
    7: Orientation(True, True, True),
    8: Orientation(True, True, False),
}
# libjpeg's warnings that mean lost picture data. Its others are about harmless header quirks.
_JPEG_DAMAGE = re.compile("premature end|bad huffman|bad arithmetic|instead of RST", re.IGNORECASE)
# Below this, halving the colour resolution is plain to see and saves little.
_FULL_CHROMA_PIXELS = 128 * 128
_FFMPEG_FROM_PIXELS = 256 * 256
# libjpeg shrinks by up to 8 as it decodes.
_MOST_SHRINKING = 8
_APP1, _SCAN = 0xFFE1, 0xFFDA
# TensorFlow cannot decode these.
_LOSSLESS_FRAMES = {0xFFC3, 0xFFCB}
_SEGMENT = struct.Struct(">HH")

# `check_pixels` is the limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

Enough = Callable[[Size], Size]
"""Given a picture's upright size, the least that its user needs."""


class Picture(NamedTuple):
    """Upright RGB. `original` is the source's bytes if TensorFlow decodes them to these pixels."""

    pixels: Array
    lossy: bool
    original: bytes | None = None
    orientation: Orientation = Orientation()
    shrunk: int = 1
    """How many times smaller `pixels` is than the source, each way."""

    @property
    def size(self) -> Size:
        """The source's."""
        return self.pixels.shape[0] * self.shrunk, self.pixels.shape[1] * self.shrunk


def decode_image(
    data: bytes, enough: Enough = lambda size: size, levels: Levels | None = None
) -> Picture:
    """Decodes by content, whatever the file was called. Raises BadItem on damage."""
    if data.startswith(b"\xff\xd8") and (picture := _decode_plain_jpeg(data, enough)):
        return picture
    with open_image(data) as image:
        is_large = image.height * image.width >= _FFMPEG_FROM_PIXELS
        if is_large and image.mode == "RGB" and is_plain_png(image, data):
            return Picture(require_all_rows(_decode_with_ffmpeg(data), data), False, data)
        pixels, turn = _rgb(image, data, levels), orientation_of(image)
        lossy = is_lossy(image, data)
        plain_png = image.format == "PNG" and data[24] == 8 and not any(turn)
    return Picture(turn.apply(pixels), lossy, data if plain_png else None, turn)


def _decode_plain_jpeg(data: bytes, enough: Enough) -> Picture | None:
    """The fast path. None for a JPEG that is unusual but may be whole."""
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
        check_pixels(height, width)
        markers = _markers(data)
        if colours in ("CMYK", "YCCK") or markers & _LOSSLESS_FRAMES:
            return None
        turn = Orientation()
        if (_APP1 in markers or _SCAN not in markers) and b"Exif\0\0" in data:
            with open_image(data) as image:
                turn = orientation_of(image)
        upright = turn.size((height, width))
        shrunk = _shrinking(upright, enough(upright))
        pixels = simplejpeg.decode_jpeg(
            data, min_height=height // shrunk, min_width=width // shrunk
        )
        return Picture(turn.apply(pixels), True, None if any(turn) else data, turn, shrunk)
    except BadItem:
        raise
    except (ValueError, KeyError) as error:
        if _JPEG_DAMAGE.search(str(error)):
            raise BadItem(f"is cut short or damaged ({error}); restore or remove it") from None
        return None


def _markers(jpeg: bytes) -> set[int]:
    """Of the segments up to the scan, as far as each leads straight to the next."""
    at, found = 2, set[int]()
    while at + _SEGMENT.size <= len(jpeg):
        marker, length = _SEGMENT.unpack_from(jpeg, at)
        found.add(marker)
        if marker == _SCAN or not 0xFFC0 <= marker < 0xFFFF:
            break
        at += 2 + length
    return found


def _shrinking(size: Size, least: Size) -> int:
    """The halvings that `resize` would start with, as far as the decoder can do them."""
    shrunk = 1 if size == least else _MOST_SHRINKING
    while shrunk > 1 and (
        size[0] // shrunk < least[0]
        or size[1] // shrunk < least[1]
        or size[0] % shrunk
        or size[1] % shrunk
    ):
        shrunk //= 2
    return shrunk


def require_all_rows(values: Array, data: bytes) -> Array:
    """A PNG with too few rows decodes here with a black end, but stops TensorFlow's libpng."""
    if data.startswith(b"\x89PNG") and not values[-1].any():
        decode_all_rows(data)
    return values


def decode_all_rows(png: bytes, mode: int = cv2.IMREAD_UNCHANGED) -> Array:
    if (values := cv2.imdecode(np.frombuffer(png, np.uint8), mode)) is None:
        raise BadItem("is damaged, or lacks its last rows; restore or remove it")
    return values


def is_plain_png(image: Image.Image, data: bytes) -> bool:
    """One of 8 bits, with nothing that could turn it. Pillow decodes it all to look for EXIF."""
    # Byte 24 of a PNG is its bit depth.
    is_still = image.format == "PNG" and data[24] == 8 and not getattr(image, "is_animated", False)
    return is_still and "exif" not in image.info and b"eXIf" not in data


def _decode_with_ffmpeg(data: bytes) -> Array:
    """Nearly twice as fast as Pillow or OpenCV."""
    decoder = av.CodecContext.create("png", "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.thread_count, decoder.options = 1, {"err_detect": "explode"}
    return decoder.decode(av.Packet(data))[0].to_ndarray(format="rgb24")


@contextlib.contextmanager
def open_image(data: bytes) -> Iterator[Image.Image]:
    """Opens with Pillow, and turns its many errors, in the block too, into BadItem."""
    try:
        image = Image.open(io.BytesIO(data), formats=_formats())
        check_pixels(image.height, image.width)
        if image.format == "PNG":
            # Pillow decodes without checking chunk checksums; TensorFlow stops on them.
            image.verify()
            image = Image.open(io.BytesIO(data), formats=["PNG"])
        elif image.format == "TIFF":
            _require_one_page(data)
        yield image
    except BadItem:
        raise
    except Image.DecompressionBombError:
        raise BadItem(
            f"is over the limit of {MAX_PIXELS // 10**6} megapixels; shrink or tile the picture"
        ) from None
    except Image.UnidentifiedImageError:
        cause = "is empty" if not data else "is not an image that we can read"
        raise BadItem(f"{cause}; save it as JPEG or PNG, or remove it") from None
    except (
        OSError,
        SyntaxError,
        ValueError,
        EOFError,
        IndexError,
        struct.error,
        av.FFmpegError,
    ) as error:
        raise BadItem(f"is cut short or damaged ({error}); restore or remove it") from None


def _require_one_page(data: bytes) -> None:
    """A second page that is unlike the first is a preview, a level of a pyramid or a mask."""
    tiff = Image.open(io.BytesIO(data), formats=["TIFF"])
    first = tiff.size, tiff.mode
    try:
        tiff.seek(1)
    except (EOFError, SyntaxError, TypeError, ValueError, OSError):
        return
    if (tiff.size, tiff.mode) == first:
        raise BadItem("is a stack of several pages; save each as a file, such as a_slice1.tif")


def _formats() -> list[str]:
    Image.init()
    return [name for name in _PILLOW_FORMATS if name in Image.OPEN]


def orientation_of(image: Image.Image) -> Orientation:
    """Call after decoding, since a PNG's EXIF may follow its pixels. Pillow turns a TIFF itself."""
    # Not `getexif`, which also follows XMP, as viewers and labelling tools do not.
    exif = Image.Exif()
    with contextlib.suppress(SyntaxError, struct.error):
        exif.load(image.info.get("exif", b""))
    return _EXIF_ORIENTATIONS.get(exif.get(ExifTags.Base.Orientation, 1), Orientation())


def is_lossy(image: Image.Image, data: bytes) -> bool:
    if image.format == "WEBP":
        return b"VP8L" not in data[:4096]
    return image.format in ("JPEG", "MPO", "AVIF") or image.info.get("compression") == "jpeg"


def _rgb(image: Image.Image, data: bytes, levels: Levels | None) -> Array:
    if image.mode.startswith(("I", "F")):
        grey = to_8_bits(require_all_rows(np.asarray(image), data), levels)
        # Pillow heeds this only up to 8 bits.
        is_white_zero = tiff_tag(image, ExifTags.Base.PhotometricInterpretation) == 0
        return cv2.cvtColor(~grey if is_white_zero else grey, cv2.COLOR_GRAY2RGB)
    image.info.pop("transparency", None)
    pixels = require_all_rows(
        np.asarray(image if image.mode == "RGB" else image.convert("RGB")), data
    )
    if is_deep_colour(image, data) and (levels or not high_bytes_serve(image, pixels)):
        return to_8_bits(decode_deep_colour(image, data), levels)
    return pixels


def halves_colour(size: Size) -> bool:
    return size[0] * size[1] > _FULL_CHROMA_PIXELS


def encode_planes(planes: JpegPlanes, quality: int) -> bytes:
    return simplejpeg.encode_jpeg_yuv_planes(*planes[:3], quality=quality)


def encode_image(pixels: Array, codec: str, quality: int) -> bytes:
    if codec == "raw":
        return pixels.tobytes()
    if codec == "png":
        return encode_png(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
    if max(size_of(pixels)) > 65_500:
        raise BadItem("has a side over JPEG's limit of 65,500 pixels; use --codec png")
    chroma = "420" if halves_colour(size_of(pixels)) else "444"
    return simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality, "RGB", chroma)


def encode_png(grey_or_bgr: Array) -> bytes:
    return cv2.imencode(".png", grey_or_bgr)[1].tobytes()
