"""A one-stage detector: each cell of a grid names the object that covers it, and its box."""

from typing import Any

import keras
import tensorflow as tf

from tfx_vision.inputs.normalization import Scaling
from tfx_vision.inputs.reader import Batch
from tfx_vision.models.reference import ReferenceModel, Scores, cell_centres, convolutions

_STRIDE = 8


def _area(boxes: tf.Tensor) -> tf.Tensor:
    sides = tf.maximum(boxes[..., 2:] - boxes[..., :2], 0)
    return sides[..., 0] * sides[..., 1]


def _overlap(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    shared = _area(
        tf.concat([tf.maximum(a[..., :2], b[..., :2]), tf.minimum(a[..., 2:], b[..., 2:])], -1)
    )
    return tf.math.divide_no_nan(shared, _area(a) + _area(b) - shared)


class Detector(ReferenceModel):
    error_name = "share of cells with a wrong class or box"
    baseline_name = "finding nothing"

    def __init__(self, reader: Any, scaling: Scaling) -> None:
        super().__init__(reader, scaling)
        self.network = keras.Sequential(
            [*convolutions(2, 2, 2, 1, width=32), keras.layers.Dense(4 + self.class_count())]
        )

    def forward(self, inputs: Batch) -> Batch:
        grid = self.network(inputs["image"] * 4 - 2)
        cells = tf.reshape(grid, [-1, grid.shape[1] * grid.shape[2], grid.shape[3]])
        centres, reach = cell_centres(grid) * _STRIDE, tf.nn.softplus(cells[..., :4] + 1) * _STRIDE
        boxes = tf.concat([centres - reach[..., :2], centres + reach[..., 2:]], -1)
        return {
            "boxes": boxes,
            "logits": cells[..., 4:],
            "centres": centres + tf.zeros_like(reach[..., :2]),
        }

    def score(self, outputs: Batch, batch: Batch) -> Scores:
        boxes, centres = batch["boxes"][:, None], outputs["centres"][:, :, None]
        covers = (
            tf.reduce_all((centres > boxes[..., :2]) & (centres < boxes[..., 2:]), -1)
            & batch["box_mask"][:, None]
        )
        smallest = tf.argmin(tf.where(covers, _area(boxes), float("inf")), -1)
        occupied = tf.cast(tf.reduce_any(covers, -1), tf.float32)
        label = tf.gather(batch["classes"], smallest, batch_dims=1) * tf.cast(occupied, tf.int64)
        overlap = _overlap(outputs["boxes"], tf.gather(batch["boxes"], smallest, batch_dims=1))
        right = (tf.argmax(outputs["logits"], -1) == label) & ((label == 0) | (overlap > 0.5))
        loss = tf.nn.sparse_softmax_cross_entropy_with_logits(
            label, outputs["logits"]
        ) + 2 * occupied * (1 - overlap)
        return Scores(
            loss,
            1 - tf.cast(right, tf.float32),
            occupied,
            batch["weight"][:, None] * tf.ones_like(loss),
        )


MODEL = Detector
