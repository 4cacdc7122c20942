"""What a task's reference model provides to training."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import keras
import tensorflow as tf

from tfx_vision.errors import DataError
from tfx_vision.inputs.normalization import Scaling, rescaling
from tfx_vision.inputs.reader import Batch


class Scores(NamedTuple):
    """Values of one shape, averaged by `weight`. Lower is better for all of them."""

    loss: tf.Tensor
    error: tf.Tensor
    baseline_error: tf.Tensor
    weight: tf.Tensor


class ReferenceModel(keras.Model):
    """Takes uint8 pixels, and normalises them on its device."""

    error_name = "error rate"
    baseline_name = "the commonest class"
    input_options: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, reader: Any, scaling: Scaling) -> None:
        super().__init__()
        self.reader = reader
        self.normalize = rescaling(scaling)

    def call(self, inputs: Batch) -> Batch:
        images = {key: self.normalize(inputs[key]) for key in self.reader.images if key in inputs}
        return self.forward(inputs | images)

    def forward(self, inputs: Batch) -> Batch:
        raise NotImplementedError

    def pose(self, batch: Batch) -> Batch:
        """The problem that a batch sets the model."""
        return batch

    def score(self, outputs: Batch, batch: Batch) -> Scores:
        raise NotImplementedError

    def class_count(self) -> int:
        labels = self.reader.data.labels
        if not (labels.names and self.reader.data.statistics.class_counts):
            raise DataError(
                f"{self.reader.data.first.path} has no labels to train on. "
                "Label the training split, as by class folders; for flow without classes, "
                "leave --classes out."
            )
        return labels.count

    def score_classes(self, logits: tf.Tensor, batch: Batch) -> Scores:
        _, label, weight = self.reader.supervised(batch)
        label = tf.cast(tf.reshape(label, tf.shape(weight)), tf.int64)
        counts = self.reader.data.training_statistics.class_counts
        commonest = max(counts, key=counts.get, default=0)
        return Scores(
            tf.nn.sparse_softmax_cross_entropy_with_logits(label, logits),
            tf.cast(tf.argmax(logits, -1) != label, tf.float32),
            tf.cast(label != commonest, tf.float32),
            weight,
        )


def convolutions(*strides: int, width: int = 24) -> list[Any]:
    return [
        keras.layers.Conv2D(width, 3, stride, "same", activation="leaky_relu") for stride in strides
    ]


def cell_centres(maps: tf.Tensor) -> tf.Tensor:
    """[cells, 2] as (y, x), in cells from the corner of [B, H, W, ...] maps."""
    rows, columns = (tf.range(side, dtype=tf.float32) + 0.5 for side in maps.shape[1:3])
    return tf.reshape(tf.stack(tf.meshgrid(rows, columns, indexing="ij"), -1), [-1, 2])


def resized_like(maps: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    return tf.image.resize(maps, like.shape[-3:-1])
