"""Classification batches: a random resized crop, of which only the crop is decoded."""

import math
from typing import Any

import tensorflow as tf

from tfx_vision.errors import UsageError
from tfx_vision.inputs.decoding import Parsed
from tfx_vision.inputs.draws import Draws
from tfx_vision.inputs.reader import Batch, Reader
from tfx_vision.inputs.scalars import nearest, precisely, real
from tfx_vision.inputs.selection import Selection
from tfx_vision.inputs.view import Pair, View
from tfx_vision.schemas.fields import IMAGE
from tfx_vision.schemas.options import Size
from tfx_vision.schemas.tasks.classification import LABEL

_LOG_ASPECT = math.log(4 / 3)


class ClassificationReader(Reader):
    normalization = "measured"
    steps = ("resized_crop", "crop", "flip", "vertical_flip")
    usual_steps = ("resized_crop", "flip")
    keys = (IMAGE.key, LABEL.key)

    def __init__(
        self, data: Selection, size: Size | None, crop: Size | None, *, min_area: float = 0.08
    ) -> None:
        super().__init__(data, size, crop)
        if not 0 < min_area <= 1:
            raise UsageError(
                f"min_area={min_area!r} should be a share of the picture, above 0 and up to 1"
            )
        self._min_area = min_area

    def view(self, source: Pair, draws: Draws) -> View:
        if not draws.on("resized_crop"):
            return super().view(source, draws)
        height, width = map(real, source)
        area = height * width * draws.uniform("resized_crop", self._min_area, 1.0, 1.0)
        aspect = (
            precisely(tf.exp, draws.uniform("resized_crop", -_LOG_ASPECT, _LOG_ASPECT, 0.0))
            * self.output[1]
            / self.output[0]
        )
        rows, columns = precisely(tf.sqrt, area / aspect), precisely(tf.sqrt, area * aspect)
        # A region that overhangs shrinks, keeping its aspect ratio.
        fit = tf.minimum(1.0, tf.minimum(height / rows, width / columns))
        window = nearest(rows * fit), nearest(columns * fit)
        return View.region(source, window, self.output, draws, "resized_crop")

    def targets(self, record: Parsed, view: View) -> Batch:
        return {"label": record[LABEL.key]}

    def supervised(self, batch: Batch) -> tuple[Any, tf.Tensor, tf.Tensor]:
        return batch["image"], *known_labels(batch)


def known_labels(batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
    """Labels and weights, with no weight on the -1 of an unlabelled example."""
    return tf.maximum(batch["label"], 0), batch["weight"] * tf.cast(batch["label"] >= 0, tf.float32)


READER = ClassificationReader
