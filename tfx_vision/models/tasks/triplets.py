"""Frame interpolation: a learnt correction to the blend of the outer frames."""

from typing import Any

import keras
import tensorflow as tf

from tfx_vision.inputs.normalization import PRESETS, Scaling
from tfx_vision.inputs.reader import Batch
from tfx_vision.models.reference import ReferenceModel, Scores, convolutions

# Differences between frames are small, and would otherwise barely move the first layer.
_GAIN = 8


class Interpolator(ReferenceModel):
    error_name = "mean squared error"
    baseline_name = "blending the outer frames"

    def __init__(self, reader: Any, scaling: Scaling) -> None:
        super().__init__(reader, PRESETS["unit"])
        self.between = reader.data.first.options.between
        last = keras.layers.Conv2DTranspose(
            3 * self.between, 4, 2, "same", kernel_initializer="zeros"
        )
        self.correction = keras.Sequential(
            [keras.layers.Conv2D(32, 6, 2, "same", activation="leaky_relu"), *convolutions(1), last]
        )

    def _blend(self, first: tf.Tensor, last: tf.Tensor) -> tf.Tensor:
        times = tf.linspace(0.0, 1.0, self.between + 2)[1:-1, None, None, None]
        return first[:, None] + times * (last - first)[:, None]

    def forward(self, inputs: Batch) -> Batch:
        first, last = inputs["frame0"], inputs["frame1"]
        height, width = first.shape[1:3]
        change = self.correction(tf.concat([first + last - 1, (last - first) * _GAIN / 2], -1))[
            :, :height, :width
        ]
        frames = self._blend(first, last) + tf.stack(tf.split(change, self.between, -1), 1) / _GAIN
        return {"frameT": frames if self.between > 1 else frames[:, 0]}

    def score(self, outputs: Batch, batch: Batch) -> Scores:
        first, target, last = (self.normalize(batch[key]) for key in self.reader.images)
        error, baseline = (
            tf.reduce_mean(
                tf.reshape(
                    tf.square(tf.reshape(guess, target.shape) - target), [target.shape[0], -1]
                ),
                1,
            )
            for guess in (outputs["frameT"], self._blend(first, last))
        )
        return Scores(error * 100, error, baseline, batch["weight"])


MODEL = Interpolator
