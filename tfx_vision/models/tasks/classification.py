"""A small convolutional classifier."""

from collections.abc import Mapping
from typing import Any, ClassVar

import keras
import tensorflow as tf

from tfx_vision.inputs.normalization import Scaling
from tfx_vision.inputs.reader import Batch
from tfx_vision.models.reference import ReferenceModel, Scores, convolutions


def classifier(classes: int) -> Any:
    return keras.Sequential(
        [*convolutions(2, 2, 2), keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(classes)]
    )


class Classifier(ReferenceModel):
    input_options: ClassVar[Mapping[str, Any]] = {"min_area": 0.35}

    def __init__(self, reader: Any, scaling: Scaling) -> None:
        super().__init__(reader, scaling)
        self.network = classifier(self.class_count())

    def forward(self, inputs: Batch) -> Batch:
        logits = self.network(inputs["image"])
        return {"logits": logits, "label": tf.argmax(logits, -1)}

    def score(self, outputs: Batch, batch: Batch) -> Scores:
        return self.score_classes(outputs["logits"], batch)


MODEL = Classifier
