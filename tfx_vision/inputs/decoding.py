"""Parsing a record, and decoding no more of its pictures than a view shows."""

import functools
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from tfx_vision.inputs.cache import PictureCache
from tfx_vision.inputs.geometry import cut, cut_window, view_pixels
from tfx_vision.inputs.scalars import is_static, larger, smaller
from tfx_vision.inputs.view import JPEG_HALVINGS, Pair, View, halvings
from tfx_vision.schemas.fields import Field

_DTYPES = {"bytes": tf.string, "int64": tf.int64, "float": tf.float32}
# The default method differs from Pillow by up to 4 levels.
_EXACT = {"channels": 3, "dct_method": "INTEGER_ACCURATE"}
# Colour is upsampled from neighbouring columns, which the decoder lacks at the edge of a crop.
_MARGIN = 2
# The decoder starts at a block's edge. From anywhere else, TensorFlow copies each row, slowly.
_BLOCK = 16
_UNROLLED_FRAMES = 32
_WHOLE_RECORD = "record"

Decoder = Callable[[tf.Tensor], tf.Tensor]


def parse_fixed(records: tf.Tensor, fields: Sequence[Field]) -> dict[str, tf.Tensor]:
    """The fields that have one length, from many records at once. Length 1 gives a scalar each."""
    spec = {
        field.key: tf.io.FixedLenFeature([field.length] * (field.length > 1), _DTYPES[field.dtype])
        for field in fields
        if field.length is not None
    }
    rest = {_WHOLE_RECORD: records} if len(spec) < len(fields) else {}
    return tf.io.parse_example(records, spec) | rest


def with_lists(row: dict[str, tf.Tensor], fields: Sequence[Field]) -> dict[str, tf.Tensor]:
    """One row of `parse_fixed`, and the other fields, which parsing together would pad."""
    spec = {
        field.key: tf.io.FixedLenSequenceFeature([], _DTYPES[field.dtype], allow_missing=True)
        for field in fields
        if field.length is None
    }
    fixed = {key: value for key, value in row.items() if key != _WHOLE_RECORD}
    return fixed | (tf.io.parse_single_example(row[_WHOLE_RECORD], spec) if spec else {})


@dataclass(frozen=True)
class Parsed:
    """A record's features, the size of its pictures, and the codecs that they may be in."""

    features: dict[str, tf.Tensor]
    size: Pair
    codecs: Collection[str]
    codec: tf.Tensor | None = None
    """Which of them, where there are several. Without it, the bytes decide."""
    cache: PictureCache | None = None

    def __getitem__(self, key: str) -> tf.Tensor:
        return self.features[key]

    def image(self, data: tf.Tensor, view: View) -> tf.Tensor:
        return tf.squeeze(self.images([data], view), 0)

    def images(self, frames: tf.Tensor | Sequence[tf.Tensor], view: View) -> tf.Tensor:
        """[T, H, W, 3] uint8."""
        window, size = self.windows(frames, view)
        return view_pixels(window, size, view)

    def windows(
        self, frames: tf.Tensor | Sequence[tf.Tensor], view: View
    ) -> tuple[tf.Tensor, Pair]:
        """Each frame's window, and its size, since JPEG can shrink it while decoding."""
        decoders = {"jpeg": _jpeg_windows, "png": _png_windows, "raw": _raw_windows}
        if self.cache:
            decoders["jpeg"] = decoders["png"] = self._cached_windows

        def decode(codecs: Sequence[str]) -> tuple[tf.Tensor, Pair]:
            first, *others = codecs
            if not others:
                return decoders[first](frames, view)
            if "raw" not in codecs and (self.cache or (view.is_whole and not view.resizes)):
                return decoders["jpeg"](frames, view)
            matches = tf.image.is_jpeg(frames[0]) if self.codec is None else self.codec == first
            return tf.cond(matches, lambda: decode([first]), lambda: decode(others))

        return decode(sorted(self.codecs))

    def _cached_windows(self, frames: Any, view: View) -> tuple[tf.Tensor, Pair]:
        """Decodes whole pictures, kept or not, so that batches never depend on what is kept."""

        def window(data: tf.Tensor) -> tf.Tensor:
            return tf.squeeze(cut_window(self._whole(data, decode_whole, tf.uint8, 3), view), 0)

        return each(window, frames), view.window

    def ids(self, data: tf.Tensor, wide: bool) -> tf.Tensor:
        """A mask as [1, H, W, 1]: uint8, or with `wide`, int32."""
        dtype = tf.int32 if wide else tf.uint8
        return self._whole(data, functools.partial(_decode_ids, dtype), dtype, 1)

    def _whole(self, data: tf.Tensor, decode: Decoder, dtype: tf.DType, channels: int) -> tf.Tensor:
        values = self.cache.decoded(data, decode, dtype, channels) if self.cache else decode(data)
        return tf.reshape(values, [1, *self.size, channels])


def size_in_header(data: tf.Tensor) -> Pair:
    """The height and width of a JPEG or PNG."""
    shape = tf.cond(
        tf.image.is_jpeg(data),
        lambda: tf.image.extract_jpeg_shape(data)[:2],
        lambda: tf.io.decode_raw(tf.strings.substr(data, 16, 8), tf.int32, little_endian=False)[
            ::-1
        ],
    )
    return shape[0], shape[1]


def is_16_bit_png(data: tf.Tensor) -> tf.Tensor:
    """Byte 24 of a PNG is its bit depth. A shorter string is not one."""
    header = tf.io.decode_raw(tf.strings.substr(data, 0, 25), tf.uint8, fixed_length=25)
    return (header[0] == 0x89) & (header[24] == 16)


def decode_whole(data: tf.Tensor) -> tf.Tensor:
    """[1, H, W, 3]. Despite its name, this op reads PNG too."""
    return tf.io.decode_jpeg(data, **_EXACT)[None]


def each(decode: Decoder, frames: Any) -> tf.Tensor:
    """Stacks what each frame decodes to."""
    if tf.is_tensor(frames):
        if frames.shape[0] > _UNROLLED_FRAMES:
            return tf.map_fn(decode, frames, fn_output_signature=tf.uint8)
        frames = tf.unstack(frames)
    return tf.stack([decode(frame) for frame in frames])


def _png_windows(frames: Any, view: View) -> tuple[tf.Tensor, Pair]:
    return cut_window(
        each(functools.partial(tf.io.decode_png, channels=3), frames), view
    ), view.window


def _raw_windows(frames: Any, view: View) -> tuple[tf.Tensor, Pair]:
    def decode(data: tf.Tensor) -> tf.Tensor:
        return tf.reshape(tf.io.decode_raw(data, tf.uint8), [*view.source, 3])

    return cut_window(each(decode, frames), view), view.window


def _jpeg_windows(frames: Any, view: View) -> tuple[tf.Tensor, Pair]:
    most = min(view.most_halvings, JPEG_HALVINGS) if view.resizes else 0
    level = halvings(view.window, view.scaled, most, view.corner)
    decoders = [functools.partial(_decode_jpegs, frames, view, 2**n) for n in range(most + 1)]
    pixels = decoders[level]() if is_static(level) else tf.switch_case(level, decoders)
    return pixels, (view.window[0] // 2**level, view.window[1] // 2**level)


def _decode_jpegs(frames: Any, view: View, ratio: int) -> tf.Tensor:
    if view.is_whole:
        return each(functools.partial(tf.io.decode_jpeg, ratio=ratio, **_EXACT), frames)
    top, left, height, width = (
        side // ratio if ratio > 1 else side for side in (*view.corner, *view.window)
    )
    block = _BLOCK // ratio
    start = larger(left - _MARGIN, 0) // block * block
    span = smaller(left + width + _MARGIN, (view.source[1] + ratio - 1) // ratio) - start
    window = tf.stack([top, start, height, span])
    wide = each(
        lambda data: tf.io.decode_and_crop_jpeg(data, window, ratio=ratio, **_EXACT), frames
    )
    return cut(wide, (height, span), (0, left - start), (height, width))


def _decode_ids(dtype: tf.DType, data: tf.Tensor) -> tf.Tensor:
    """At the PNG's own depth, whatever ids it holds: TensorFlow would rescale them to another."""

    def decode(depth: tf.DType) -> tf.Tensor:
        return tf.cast(tf.io.decode_png(data, channels=1, dtype=depth), dtype)

    return tf.cond(is_16_bit_png(data), lambda: decode(tf.uint16), lambda: decode(tf.uint8))
