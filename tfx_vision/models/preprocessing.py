"""Transform's `preprocessing_fn`: the analysed splits' statistics, and the serving graph."""

import functools
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_transform as tft

from tfx_vision.dataset import open_dataset
from tfx_vision.inputs import normalization
from tfx_vision.inputs.normalization import Scaling
from tfx_vision.inputs.reader import Batch, Reader
from tfx_vision.inputs.selection import Selection
from tfx_vision.inputs.serving import model_inputs
from tfx_vision.media.geometry import Array
from tfx_vision.models.settings import configured_reader
from tfx_vision.schemas import fields


@functools.lru_cache(maxsize=1)
def _reader(config_text: str) -> Reader:
    """Transform traces its function three times. With one reader, decoding is traced once."""
    config = json.loads(config_text)
    parts = [(open_dataset(p), split) for p in config["datasets"] for split in config["analyze"]]
    return configured_reader(Selection(parts), config)


@tf.autograph.experimental.do_not_convert
def preprocessing_fn(inputs: Mapping[str, Any], custom_config: Mapping[str, Any]) -> Batch:
    """Gives the normalised inputs, `channel_mean`, `channel_std` and any `class_weights`.

    Conversion has added the facts up already. With no analyser, Transform starts no Beam job.
    """
    reader = _reader(json.dumps(custom_config))
    data = reader.data
    measured = normalization.measured(data.statistics)
    normalize = custom_config.get("normalize", True)
    is_measured = normalization.scaling_name(normalize, data) == normalization.MEASURED
    scaling = measured if is_measured else normalization.choose_scaling(normalize or "none", data)

    constants: dict[str, Any] = {"channel_mean": measured.mean, "channel_std": measured.std}
    if data.labels.names:
        constants["class_weights"] = _class_weights(data)
    rows = tf.shape(inputs[fields.PIXEL_COUNT.key])[0]
    return model_inputs(reader, _requests(reader, inputs), scaling) | {
        key: tf.tile(np.array([value], np.float32), [rows, 1]) for key, value in constants.items()
    }


def _class_weights(data: Selection) -> Array:
    """Each class that occurs carries the same total weight, and the others none."""
    counts = np.array([data.statistics.class_counts.get(i, 0) for i in range(data.labels.count)])
    share = counts.sum() / max(np.count_nonzero(counts), 1)
    return np.where(counts, share / np.maximum(counts, 1), 0)


def _requests(reader: Reader, inputs: Mapping[str, Any]) -> Batch:
    requests = {}
    for name, (key, shape) in reader.served.items():
        value = inputs[key]
        if isinstance(value, tf.SparseTensor):
            # Not through a RaggedTensor, whose assertions Transform takes for an analysis.
            value = tf.pad(tf.sparse.to_dense(value), [[0, 0], [0, *shape]], constant_values="")
            value = value[:, : shape[0]]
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
