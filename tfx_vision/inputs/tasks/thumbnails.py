"""Thumbnail batches: each image centred on a canvas, with the TF1 loader's tensors."""

from typing import Any

import tensorflow as tf

from tfx_vision.inputs.decoding import Parsed
from tfx_vision.inputs.draws import Draws
from tfx_vision.inputs.geometry import view_boxes
from tfx_vision.inputs.reader import Batch, Reader, checked_size
from tfx_vision.inputs.scalars import real
from tfx_vision.inputs.selection import Selection
from tfx_vision.inputs.view import Pair, View
from tfx_vision.schemas.fields import IMAGE
from tfx_vision.schemas.options import Size
from tfx_vision.schemas.tasks.thumbnails import BOX, DIMS, NAME

_TF1_CANVAS = (650, 800)


class ThumbnailReader(Reader):
    steps = ("flip",)
    usual_steps = ()
    keys = (IMAGE.key, NAME.key, DIMS.key, BOX.key)
    refuses = (("crop", "A crop would cut the thumbnail's box. Give size (--size), or canvas."),)

    def __init__(
        self, data: Selection, size: Size | None, crop: Size | None, *, canvas: Size | None = None
    ) -> None:
        super().__init__(data, checked_size("canvas", canvas) or size or _TF1_CANVAS, None)

    def view(self, source: Pair, draws: Draws) -> View:
        return View.fitted(source, self.output, enlarge=False)

    def targets(self, record: Parsed, view: View) -> Batch:
        whole = tf.stack([0.0, 0.0, *map(real, view.source)])
        moved = view_boxes(tf.stack([tf.cast(record[BOX.key], tf.float32), whole]), view)
        box, window = tf.unstack(tf.cast(moved + 0.5, tf.int32))
        dims = tf.cast(record[DIMS.key], tf.int32)
        return {
            "gt_bbox": box,
            "thumbnail_dim": dims,
            "ratio": tf.cast(dims[1] / dims[0], tf.float32),
            "meta": tf.concat([window, box - tf.tile(window[:2], [2]), window[2:] - window[:2]], 0),
            "name": record[NAME.key],
        }

    def supervised(self, batch: Batch) -> tuple[Any, tf.Tensor, tf.Tensor]:
        inputs = {"image": batch["image"], "ratio": batch["ratio"]}
        return inputs, tf.cast(batch["gt_bbox"], tf.float32), batch["weight"]


READER = ThumbnailReader
