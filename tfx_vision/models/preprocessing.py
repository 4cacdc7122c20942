"""Transform's `preprocessing_fn`: it analyses the facts, and emits the serving graph."""

import functools
import json
from collections.abc import Mapping
from typing import Any

import tensorflow as tf
import tensorflow_transform as tft

from tfx_vision.inputs import normalization
from tfx_vision.inputs.normalization import Scaling
from tfx_vision.inputs.reader import Batch, Reader
from tfx_vision.inputs.selection import Selection
from tfx_vision.inputs.serving import model_inputs
from tfx_vision.models.settings import configured_reader
from tfx_vision.schemas import fields


@functools.lru_cache(maxsize=1)
def _reader(config_text: str) -> Reader:
    """Transform traces its function three times. With one reader, decoding is traced once."""
    config = json.loads(config_text)
    return configured_reader(Selection.of(config["datasets"], "train"), config)


def preprocessing_fn(inputs: Mapping[str, Any], custom_config: Mapping[str, Any]) -> Batch:
    """Gives the normalised inputs, `channel_mean`, `channel_std` and any `class_weights`."""
    reader = _reader(json.dumps(custom_config))
    data = reader.data
    classes = data.labels.count if data.labels.names else 0
    count, sums, squares, per_class = tf.split(_totals(inputs, classes), [1, 3, 3, classes])
    mean = sums / count
    measured = Scaling(
        mean, tf.sqrt(tf.maximum(squares / count - mean**2, normalization.LEAST_STD**2))
    )

    normalize = custom_config.get("normalize", True)
    is_measured = normalization.scaling_name(normalize, data) == normalization.MEASURED
    scaling = measured if is_measured else normalization.choose_scaling(normalize or "none", data)
    outputs = model_inputs(reader, _requests(reader, inputs), scaling)

    constants = {"channel_mean": measured.mean, "channel_std": measured.std}
    if classes:
        # Balanced: each class that occurs carries the same total weight, and the others none.
        constants["class_weights"] = tf.math.divide_no_nan(
            tf.reduce_sum(per_class), per_class * tf.reduce_sum(tf.sign(per_class))
        )
    rows = tf.shape(inputs[fields.PIXEL_COUNT.key])[0]
    return outputs | {
        key: tf.tile(tf.cast(value, tf.float32)[None], [rows, 1])
        for key, value in constants.items()
    }


def _totals(inputs: Mapping[str, Any], classes: int) -> tf.Tensor:
    """Pixel count, channel sums, their squares and class counts, from a single analyser."""
    keys = (fields.PIXEL_COUNT.key, fields.CHANNEL_SUM.key, fields.CHANNEL_SQUARES.key)
    batch = [tf.reduce_sum(tf.cast(inputs[key], tf.float64), 0) for key in keys]
    if classes:
        ids, counts = inputs[fields.CLASS_IDS.key].values, inputs[fields.CLASS_COUNTS.key].values
        batch.append(
            tf.math.unsorted_segment_sum(
                tf.cast(counts, tf.float64), tf.where(ids < classes, ids, -1), classes
            )
        )
    return tft.sum(tf.concat(batch, 0)[None], reduce_instance_dims=False)


def _requests(reader: Reader, inputs: Mapping[str, Any]) -> Batch:
    requests = {}
    for name, (key, shape) in reader.served.items():
        value = inputs[key]
        if isinstance(value, tf.SparseTensor):
            value = tf.RaggedTensor.from_sparse(value).to_tensor("", shape=[None, *shape])
        requests[name] = tf.reshape(value, [-1, *shape])
    return requests


def measured_scaling(transform_graph: str) -> Scaling:
    """The channel statistics in a graph that `preprocessing_fn` made."""
    graph = tft.TFTransformOutput(transform_graph)
    # No pictures, and one row for the constants to fill.
    inputs = tf.io.parse_example(tf.zeros([0], tf.string), graph.raw_feature_spec())
    outputs = graph.transform_features_layer()(
        inputs | {fields.PIXEL_COUNT.key: tf.ones([1, 1], tf.int64)}
    )
    return Scaling(
        *(tuple(outputs[key][0].numpy().tolist()) for key in ("channel_mean", "channel_std"))
    )
