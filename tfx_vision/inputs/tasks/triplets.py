"""Triplet batches: one crop, flip and time reversal for all of an example's frames."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import tensorflow as tf

from tfx_vision.inputs.decoding import Parsed
from tfx_vision.inputs.draws import Draws
from tfx_vision.inputs.normalization import PRESETS, normalized
from tfx_vision.inputs.reader import Batch, Reader
from tfx_vision.inputs.scalars import branch
from tfx_vision.inputs.view import View
from tfx_vision.schemas.tasks.triplets import FIRST, LAST, MIDDLE_KEY, NUMBERS_KEY, VIDEO_NAME


class TripletReader(Reader):
    images = ("frame0", "frameT", "frame1")
    steps = usual_steps = ("crop", "flip", "vertical_flip", "reverse")
    keys = (FIRST.key, MIDDLE_KEY, LAST.key, NUMBERS_KEY, VIDEO_NAME.key)

    @property
    def served(self) -> Mapping[str, tuple[str, tuple[int, ...]]]:
        return {"frame0": (FIRST.key, ()), "frame1": (LAST.key, ())}

    def sample(self, record: Parsed, draws: Draws) -> Parsed:
        def backwards() -> Batch:
            middle = record[MIDDLE_KEY]
            return record.features | {
                FIRST.key: record[LAST.key],
                MIDDLE_KEY: middle[::-1] if middle.shape.rank else middle,
                LAST.key: record[FIRST.key],
                NUMBERS_KEY: record[NUMBERS_KEY][::-1],
            }

        return replace(
            record, features=branch(draws.chance("reverse"), backwards, lambda: record.features)
        )

    def inputs(self, record: Parsed, view: View) -> Batch:
        return {name: record.image(record[key], view) for name, (key, _) in self.served.items()}

    def targets(self, record: Parsed, view: View) -> Batch:
        middle, numbers = record[MIDDLE_KEY], record[NUMBERS_KEY]
        names = {"video_name": record[VIDEO_NAME.key], "frame_nos": numbers}
        if not middle.shape.rank:
            return names | {"frameT": record.image(middle, view)}
        times = tf.cast((numbers[1:-1] - numbers[0]) / (numbers[-1] - numbers[0]), tf.float32)
        return names | {"frameT": record.images(middle, view), "times": times}

    def supervised(self, batch: Batch) -> tuple[Any, tf.Tensor, tf.Tensor]:
        target = batch["frameT"]
        if target.dtype == tf.uint8:
            # No layer of the model sees the target, so it is scaled here as the inputs will be.
            target = normalized(target, PRESETS[self.normalization])
        weight = tf.reshape(batch["weight"], [-1] + [1] * (target.shape.rank - 2))
        return (
            {name: batch[name] for name in self.served},
            target,
            weight * tf.ones(target.shape[1:-1]),
        )


READER = TripletReader
