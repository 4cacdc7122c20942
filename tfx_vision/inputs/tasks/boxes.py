"""Detection batches: boxes move with their image, and are padded to the dataset's most."""

from typing import Any

import tensorflow as tf

from tfx_vision.errors import UsageError
from tfx_vision.inputs.decoding import Parsed
from tfx_vision.inputs.draws import Draws
from tfx_vision.inputs.geometry import view_boxes
from tfx_vision.inputs.reader import Batch, Reader, checked_size
from tfx_vision.inputs.scalars import real
from tfx_vision.inputs.selection import Selection
from tfx_vision.inputs.view import Pair, View
from tfx_vision.schemas.fields import IMAGE
from tfx_vision.schemas.options import Size
from tfx_vision.schemas.tasks.boxes import CORNERS, LABELS


class BoxReader(Reader):
    keys = (IMAGE.key, LABELS.key, *(edge.key for edge in CORNERS))

    def __init__(
        self,
        data: Selection,
        size: Size | None,
        crop: Size | None,
        *,
        canvas: Size | None = None,
        letterbox: bool = False,
    ) -> None:
        if canvas and size:
            raise UsageError("Give canvas or size, not both")
        if letterbox and not (size or canvas):
            raise UsageError("letterbox=True needs size=(height, width)")
        super().__init__(data, checked_size("canvas", canvas) or size, crop)
        self._keeps_aspect, self._enlarges = bool(canvas or letterbox), letterbox
        self._slots = max(data.overall.longest.get(LABELS.key, 0), 1)

    def view(self, source: Pair, draws: Draws) -> View:
        if not (self._keeps_aspect and self.size):
            return super().view(source, draws)
        fitted = View.fitted(source, self.size, self._enlarges)
        return View.cropped(source, fitted.scaled, self.output, draws) if self.crop else fitted

    def targets(self, record: Parsed, view: View) -> Batch:
        fractions = tf.stack([record[edge.key] for edge in CORNERS], 1)
        boxes = view_boxes(fractions * tf.stack([real(side) for side in view.source * 2]), view)
        shown = tf.where(tf.reduce_all(boxes[:, 2:] > boxes[:, :2], 1))[:, 0]
        spare = self._slots - tf.size(shown)
        return {
            "boxes": tf.ensure_shape(
                tf.pad(tf.gather(boxes, shown), [[0, spare], [0, 0]]), [self._slots, 4]
            ),
            "classes": tf.ensure_shape(
                tf.pad(tf.gather(record[LABELS.key], shown), [[0, spare]]), [self._slots]
            ),
            "box_mask": tf.sequence_mask(tf.size(shown), self._slots),
        }

    def supervised(self, batch: Batch) -> tuple[Any, tf.Tensor, tf.Tensor]:
        target = tf.concat([batch["boxes"], tf.cast(batch["classes"], tf.float32)[..., None]], -1)
        return (
            batch["image"],
            target,
            tf.cast(batch["box_mask"], tf.float32) * batch["weight"][:, None],
        )


READER = BoxReader
