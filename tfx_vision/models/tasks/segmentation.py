"""A small fully convolutional network."""

from typing import Any

import keras
import tensorflow as tf

from tfx_vision.inputs.normalization import Scaling
from tfx_vision.inputs.reader import Batch
from tfx_vision.models.reference import ReferenceModel, Scores, convolutions, resized_like


class Segmenter(ReferenceModel):
    error_name = "pixel error rate"

    def __init__(self, reader: Any, scaling: Scaling) -> None:
        super().__init__(reader, scaling)
        self.network = keras.Sequential(
            [*convolutions(2, 2, 1), keras.layers.Dense(self.class_count())]
        )

    def forward(self, inputs: Batch) -> Batch:
        logits = resized_like(self.network(inputs["image"]), inputs["image"])
        return {"logits": logits, "label": tf.argmax(logits, -1)}

    def score(self, outputs: Batch, batch: Batch) -> Scores:
        return self.score_classes(outputs["logits"], batch)


MODEL = Segmenter
