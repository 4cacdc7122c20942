"""A Siamese matcher: the exemplar's features slide over the instance's."""

from typing import Any

import keras
import tensorflow as tf

from tfx_vision.inputs.normalization import PRESETS, Scaling
from tfx_vision.inputs.reader import Batch
from tfx_vision.models.reference import ReferenceModel, Scores, cell_centres

_STRIDE = 8
# The object fills about half of the exemplar; this many cells of context are cut from each side.
_CONTEXT = 3
# Crops centre the target, so that guessing the centre would be perfect. Scoring moves it.
_DISPLACEMENT = (32, -24)


class SiameseMatcher(ReferenceModel):
    error_name = "distance to the target in pixels"
    baseline_name = "the centre of the search area"

    def __init__(self, reader: Any, scaling: Scaling) -> None:
        super().__init__(reader, PRESETS["imagenet"])
        # Without padding, a feature cannot tell where in the picture it is.
        self.embed = keras.Sequential(
            [
                keras.layers.Conv2D(16, 4, 4, activation="relu"),
                keras.layers.Conv2D(16, 3, 2),
                keras.layers.UnitNormalization(),
            ]
        )

    def forward(self, inputs: Batch) -> Batch:
        template = self.embed(inputs["exemplar"])[:, _CONTEXT:-_CONTEXT, _CONTEXT:-_CONTEXT]
        side = template.shape[1]
        patches = tf.image.extract_patches(
            self.embed(inputs["instance"]), [1, side, side, 1], [1] * 4, [1] * 4, "VALID"
        )
        response = (
            tf.einsum("bhwc,bc->bhw", patches, tf.reshape(template, [-1, patches.shape[-1]]))
            * 20
            / side**2
        )
        best = tf.argmax(tf.reshape(response, [-1, response.shape[1] ** 2]), 1)
        return {"response": response, "shift": tf.gather(_shifts(response), best)}

    def pose(self, batch: Batch) -> Batch:
        return batch | {
            "instance": tf.roll(batch["instance"], _DISPLACEMENT, [1, 2]),
            "shift": batch["shift"] + _DISPLACEMENT,
        }

    def score(self, outputs: Batch, batch: Batch) -> Scores:
        shifts, truth = _shifts(outputs["response"]), batch["shift"]
        wanted = tf.nn.softmax(-tf.reduce_sum(tf.square((shifts - truth[:, None]) / _STRIDE), -1))
        loss = tf.nn.softmax_cross_entropy_with_logits(
            wanted, tf.reshape(outputs["response"], wanted.shape)
        )
        return Scores(
            loss, tf.norm(outputs["shift"] - truth, axis=1), tf.norm(truth, axis=1), batch["weight"]
        )


def _shifts(response: tf.Tensor) -> tf.Tensor:
    """The (y, x) displacement that each cell of the response stands for."""
    return (cell_centres(response) - response.shape[1] / 2) * _STRIDE


MODEL = SiameseMatcher
