"""A box regressor: an attention map gives the centre, and the features under it the size."""

from typing import Any

import keras
import tensorflow as tf

from tfx_vision.inputs.normalization import Scaling
from tfx_vision.inputs.reader import Batch
from tfx_vision.models.reference import ReferenceModel, Scores, cell_centres, convolutions

_WORKING_SIZE = (64, 80)


class ThumbnailFinder(ReferenceModel):
    error_name = "mean edge error in pixels"
    baseline_name = "the middle half of the picture"

    def __init__(self, reader: Any, scaling: Scaling) -> None:
        super().__init__(reader, scaling)
        self.network = keras.Sequential([*convolutions(2, 2, 1), keras.layers.Dense(3)])

    def forward(self, inputs: Batch) -> Batch:
        maps = self.network(tf.image.resize(inputs["image"], _WORKING_SIZE) * 4 - 2)
        places = cell_centres(maps) / tuple(maps.shape[1:3])
        cells = tf.reshape(maps, [-1, places.shape[0], 3])
        attention = tf.nn.softmax(cells[..., :1], 1)
        centre = tf.reduce_sum(attention * places, 1)
        half = tf.reduce_sum(attention * tf.sigmoid(cells[..., 1:]), 1) / 2
        return {"bbox": tf.concat([centre - half, centre + half], 1) * (self.reader.output * 2)}

    def score(self, outputs: Batch, batch: Batch) -> Scores:
        _, box, weight = self.reader.supervised(batch)
        start, end = tf.split(tf.cast(batch["meta"][:, :4], tf.float32), 2, 1)
        middle = tf.concat([3 * start + end, start + 3 * end], 1) / 4
        error, baseline = (
            tf.reduce_mean(tf.abs(guess - box), 1) for guess in (outputs["bbox"], middle)
        )
        return Scores(error / max(self.reader.output), error, baseline, weight)


MODEL = ThumbnailFinder
