"""Encoded images to model input, through the functions that `input_fn` uses."""

import functools
from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from tfx_vision.inputs.decoding import Parsed, decode_whole, is_16_bit_png, size_in_header
from tfx_vision.inputs.draws import Draws
from tfx_vision.inputs.geometry import to_bytes, view_pixels
from tfx_vision.inputs.normalization import Scaling, normalized
from tfx_vision.inputs.reader import Batch, Reader
from tfx_vision.inputs.scalars import double, larger, nearest, smaller
from tfx_vision.inputs.view import Pair, View
from tfx_vision.schemas.fields import Image
from tfx_vision.schemas.options import Levels, Options

_CODECS = ("jpeg", "png")


def _conversion_view(source: Pair, options: Options) -> View:
    """What conversion did to the pictures that the model learnt from."""
    if options.size and options.fit != "stretch":
        return View.fitted(source, options.size, enlarge=True, cover=options.fit == "crop")
    if options.size:
        return View.cropped(source, options.size, options.size, Draws())
    factor = smaller(options.max_side / double(larger(*source)), 1.0)
    scaled = nearest(double(source[0]) * factor), nearest(double(source[1]) * factor)
    return View.cropped(source, scaled, scaled, Draws())


def _in_8_bits(data: tf.Tensor, levels: Levels) -> tf.Tensor:
    """As `media.depth.to_8_bits` does."""
    black, white = levels

    def converted() -> tf.Tensor:
        values = tf.cast(tf.io.decode_png(data, 3, tf.uint16), tf.float32)
        shown = tf.clip_by_value(values, black, white)
        return tf.io.encode_png(to_bytes((shown - black) * (255 / (white - black))), 0)

    return tf.cond(is_16_bit_png(data), converted, lambda: data)


def _as_stored(data: tf.Tensor, options: Options) -> tf.Tensor:
    if options.levels:
        data = _in_8_bits(data, options.levels)
    if not (options.size or options.max_side):
        return data

    def converted() -> tf.Tensor:
        source = size_in_header(data)
        view = _conversion_view(source, options)
        return tf.cond(
            (source[0] == view.output[0]) & (source[1] == view.output[1]),
            lambda: data,
            lambda: tf.io.encode_png(view_pixels(decode_whole(data), source, view)[0], 0),
        )

    # An empty string stands for a frame that a short clip lacks.
    return tf.cond(data == "", lambda: data, converted)


@functools.lru_cache(maxsize=1)
def _trace(reader: Reader) -> Any:
    options = reader.data.first.options
    image_keys = {field.key for field in reader.data.first.record if isinstance(field, Image)}
    # One function for all frames keeps the graph small, and Transform traces and saves it thrice.
    as_stored = tf.function(lambda data: _as_stored(data, options), autograph=False)

    def one(request: Mapping[str, tf.Tensor]) -> Batch:
        records: dict[str, Parsed] = {}
        for name, (key, shape) in reader.served.items():
            data = request[name]
            if key in image_keys:
                if options.size or options.max_side or options.levels:
                    data = tf.map_fn(as_stored, data) if shape else as_stored(data)
                size = options.size or size_in_header(data[0] if shape else data)
            records[name] = Parsed({key: data}, size, _CODECS)
        return reader.serve(records)

    def many(requests: Mapping[str, tf.Tensor]) -> Batch:
        outputs = traced.structured_outputs.items()
        specs = {key: tf.TensorSpec(value.shape, value.dtype) for key, value in outputs}
        return tf.map_fn(traced, requests, fn_output_signature=specs)

    traced = tf.function(one, autograph=False).get_concrete_function(request_specs(reader, ()))
    return tf.function(many, autograph=False).get_concrete_function(request_specs(reader))


def request_specs(reader: Reader, batch: tuple[None, ...] = (None,)) -> dict[str, tf.TensorSpec]:
    return {
        name: tf.TensorSpec([*batch, *shape], tf.string, name)
        for name, (_, shape) in reader.served.items()
    }


def input_specs(reader: Reader) -> dict[str, tf.TensorSpec]:
    """What `preprocess` gives for one request."""
    return {
        key: tf.TensorSpec(value.shape[1:], value.dtype)
        for key, value in _trace(reader).structured_outputs.items()
    }


def preprocess(reader: Reader, requests: Mapping[str, tf.Tensor]) -> Batch:
    """Maps a batch of JPEG or PNG bytes for each of `reader.served` to uint8 model inputs."""
    return _trace(reader)({name: requests[name] for name in reader.served})


def model_inputs(reader: Reader, requests: Mapping[str, tf.Tensor], scaling: Scaling) -> Batch:
    """The same, normalised: the served part of an evaluation batch."""
    inputs = preprocess(reader, requests)
    images = {name: normalized(inputs[name], scaling) for name in reader.images if name in inputs}
    return {name: images.get(name, inputs[name]) for name in reader.served}
