"""A clip classifier over appearance and motion or, for clips without classes, a flow estimator."""

from typing import Any

import keras
import tensorflow as tf

from tfx_vision.inputs.normalization import Scaling
from tfx_vision.inputs.reader import Batch
from tfx_vision.models.reference import ReferenceModel, Scores, convolutions, resized_like
from tfx_vision.models.tasks.classification import classifier


class ClipClassifier(ReferenceModel):
    def __init__(self, reader: Any, scaling: Scaling) -> None:
        super().__init__(reader, scaling)
        self.network = classifier(self.class_count())

    def forward(self, inputs: Batch) -> Batch:
        motion = inputs["motion"]
        streams = [
            inputs["video"][:, 0],
            tf.reduce_mean(motion, 1),
            tf.reduce_mean(tf.abs(motion), 1),
        ]
        logits = self.network(tf.concat(streams, -1))
        return {"logits": logits, "label": tf.argmax(logits, -1)}

    def score(self, outputs: Batch, batch: Batch) -> Scores:
        return self.score_classes(outputs["logits"], batch)


class FlowNetwork(ReferenceModel):
    error_name = "end-point error in pixels"
    baseline_name = "no motion"

    def __init__(self, reader: Any, scaling: Scaling) -> None:
        super().__init__(reader, scaling)
        self.network = keras.Sequential(
            [*convolutions(1, 2, 2, 1, width=32), keras.layers.Dense(2)]
        )

    def forward(self, inputs: Batch) -> Batch:
        video = inputs["video"]
        pairs = tf.concat([video[:, :-1] * 4 - 2, (video[:, 1:] - video[:, :-1]) * 8], -1)
        flow = resized_like(self.network(tf.reshape(pairs, [-1, *pairs.shape[2:]])), video)
        return {"motion": tf.reshape(flow, [-1, *pairs.shape[1:-1], 2])}

    def score(self, outputs: Batch, batch: Batch) -> Scores:
        _, flow, weight = self.reader.supervised(batch)
        error, baseline = (
            tf.sqrt(tf.reduce_sum(tf.square(miss), -1) + 1e-6)
            for miss in (outputs["motion"] - flow, flow)
        )
        return Scores(error, error, baseline, weight)


def _model(reader: Any, scaling: Scaling) -> ReferenceModel:
    return (ClipClassifier if reader.classifies else FlowNetwork)(reader, scaling)


MODEL = _model
