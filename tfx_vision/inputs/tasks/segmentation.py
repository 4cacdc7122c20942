"""Segmentation batches: one scale, crop and flip for the image and its labels."""

import math
from typing import Any

import tensorflow as tf

from tfx_vision.errors import UsageError
from tfx_vision.inputs.decoding import Parsed
from tfx_vision.inputs.draws import Draws
from tfx_vision.inputs.geometry import view_ids
from tfx_vision.inputs.reader import Batch, Reader
from tfx_vision.inputs.scalars import precisely, real
from tfx_vision.inputs.selection import Selection
from tfx_vision.inputs.view import Pair, View
from tfx_vision.schemas.fields import IMAGE
from tfx_vision.schemas.options import Size
from tfx_vision.schemas.tasks.segmentation import MASK


class SegmentationReader(Reader):
    normalization = "measured"
    steps = ("scale", "crop", "flip", "vertical_flip")
    usual_steps = ("scale", "crop", "flip")
    keys = (IMAGE.key, MASK.key)

    def __init__(
        self,
        data: Selection,
        size: Size | None,
        crop: Size | None,
        *,
        scale_range: tuple[float, float] = (0.5, 2.0),
        raw_image: bool = False,
    ) -> None:
        super().__init__(data, size, crop)
        if not 0 < scale_range[0] <= scale_range[1]:
            raise UsageError(f"scale_range={scale_range!r} should be (low, high), both above 0")
        self._scale_range, self._raw_image = scale_range, raw_image
        self.void = data.labels.void or 0

    def view(self, source: Pair, draws: Draws) -> View:
        if not draws.on("scale"):
            return super().view(source, draws)
        low, high = map(math.log, self._scale_range)
        scale = precisely(tf.exp, draws.uniform("scale", low, high, 0.0))
        rows, columns = (
            out * real(side) / real(resized) / scale
            for out, side, resized in zip(self.output, source, self.size or source, strict=True)
        )
        return View.zoomed(source, (rows, columns), self.output, draws, "crop")

    def inputs(self, record: Parsed, view: View) -> Batch:
        inputs = super().inputs(record, view)
        return inputs | ({"raw_image": inputs["image"]} if self._raw_image else {})

    def targets(self, record: Parsed, view: View) -> Batch:
        wide = max(self.void, *self.data.overall.class_counts, 0) > 255
        return {
            "label": tf.squeeze(view_ids(record.ids(record[MASK.key], wide), view, self.void), 0)
        }

    def widen(self, batch: Batch) -> Batch:
        return batch | {"label": tf.cast(batch["label"], tf.int64)}

    def supervised(self, batch: Batch) -> tuple[Any, tf.Tensor, tf.Tensor]:
        label = tf.cast(batch["label"], tf.int32)
        known = label != self.void
        # A loss looks a label up even where its weight is 0, so void must become a valid id.
        weight = tf.cast(known[..., 0], tf.float32) * batch["weight"][:, None, None]
        return batch["image"], tf.where(known, label, 0), weight


READER = SegmentationReader
