"""Clip batches: a temporal window, of which alone the frames and fields are decoded."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import tensorflow as tf

from tfx_vision.errors import UsageError
from tfx_vision.inputs.decoding import Parsed, each
from tfx_vision.inputs.draws import Draws
from tfx_vision.inputs.geometry import pad, view_flow
from tfx_vision.inputs.reader import Batch, Reader, checked_size
from tfx_vision.inputs.selection import Selection
from tfx_vision.inputs.tasks.classification import known_labels
from tfx_vision.inputs.view import View
from tfx_vision.schemas.options import Size
from tfx_vision.schemas.tasks.flow import LABEL, MOTION, VALID, VIDEO, FlowOptions

_REAL_FRAMES = "real_frames"


class FlowReader(Reader):
    images = ("video",)
    steps = ("window", "crop", "flip", "vertical_flip")
    usual_steps = ("window", "crop", "flip")
    keys = (VIDEO.key, MOTION.key, VALID.key, LABEL.key)

    def __init__(
        self,
        data: Selection,
        size: Size | None,
        crop: Size | None,
        *,
        frames: int | None = None,
        pad_to: Size | None = None,
    ) -> None:
        super().__init__(data, size, crop)
        longest = max(
            cast(FlowOptions, dataset.options).frames_per_clip(dataset.manifest.layout)
            for dataset, _ in data.parts
        )
        self.frames = longest if frames is None else frames
        self._dtype = tf.as_dtype(cast(FlowOptions, data.first.options).flow_dtype)
        self._pad_to = checked_size("pad_to", pad_to)
        if self.frames < 2:
            raise UsageError(f"frames={frames!r} should be at least 2")
        if self._pad_to and any(
            out > side for out, side in zip(self.output, self._pad_to, strict=True)
        ):
            raise UsageError(
                f"pad_to={pad_to} is smaller than the frames, {self.output}. Give size or crop too."
            )

    @property
    def classifies(self) -> bool:
        """Whether the target is the label, and flow an input; otherwise flow is the target."""
        return bool(self.data.labels.names)

    @property
    def served(self) -> Mapping[str, tuple[str, tuple[int, ...]]]:
        motion = {"motion": (MOTION.key, (self.frames - 1,))} if self.classifies else {}
        return {"video": (VIDEO.key, (self.frames,))} | motion

    def serve(self, records: Mapping[str, Parsed]) -> Batch:
        """A short clip ends in empty strings."""
        video = records["video"]
        lists = {key: records[name][key] for name, (key, _) in self.served.items()}
        stored = {key: tf.boolean_mask(values, values != "") for key, values in lists.items()}
        record = self.sample(Parsed(stored, video.size, video.codecs), Draws())
        return self.inputs(record, self.view(record.size, Draws()))

    def sample(self, record: Parsed, draws: Draws) -> Parsed:
        stored = tf.size(record[VIDEO.key])
        places = draws.up_to("window", tf.maximum(stored - self.frames, 0), 0) + tf.range(
            self.frames
        )
        # A short clip repeats its last frame here, and is blanked once it is decoded.
        places, real = (
            tf.ensure_shape(places, [self.frames]),
            tf.ensure_shape(places < stored, [self.frames]),
        )
        lists = {key: record[key] for key in record.features.keys() & {VIDEO.key, MOTION.key}}

        def window(key: str, values: tf.Tensor) -> tf.Tensor:
            fewer = key != VIDEO.key
            return tf.gather(values, tf.minimum(places[: self.frames - fewer], stored - 1 - fewer))

        # Gathering copies, so a clip of the right length is left as it is.
        chosen = tf.cond(
            stored == self.frames,
            lambda: lists,
            lambda: {k: window(k, v) for k, v in lists.items()},
        )
        chosen = {
            k: tf.ensure_shape(v, [self.frames - (k != VIDEO.key)]) for k, v in chosen.items()
        }
        if VALID.key in record.features:
            # A clip whose flow is all known stores no masks.
            masks = tf.pad(record[VALID.key], [[0, stored]], constant_values="")
            chosen[VALID.key] = window(VALID.key, masks)
        chosen[_REAL_FRAMES] = real
        return replace(record, features=record.features | chosen)

    def inputs(self, record: Parsed, view: View) -> Batch:
        clip = {"video": record.images(record[VIDEO.key], view)}
        if MOTION.key in record.features:
            shape = [self.frames - 1, *record.size]
            vectors = tf.reshape(tf.io.decode_raw(record[MOTION.key], self._dtype), [*shape, 2])
            clip["motion"], clip["valid"] = view_flow(
                tf.cast(vectors, tf.float32), self._validity(record), view
            )
        if _REAL_FRAMES in record.features:
            real = record[_REAL_FRAMES]
            clip = tf.cond(real[-1], lambda: clip, functools.partial(_blank_padding, clip, real))
        if self._pad_to and self._pad_to != self.output:
            clip = {
                key: pad(value, self.output, (0, 0), self._pad_to) for key, value in clip.items()
            }
        return clip

    def _validity(self, record: Parsed) -> tf.Tensor | None:
        if VALID.key not in record.features or not self.data.statistics.longest.get(VALID.key):
            return None
        shape = [self.frames - 1, *record.size, 1]
        masks = record[VALID.key]
        decode = functools.partial(tf.io.decode_png, channels=1)
        return tf.reshape(
            tf.cond(masks[0] == "", lambda: tf.ones(shape, tf.uint8), lambda: each(decode, masks)),
            shape,
        )

    def targets(self, record: Parsed, view: View) -> Batch:
        return {"label": record[LABEL.key], "frame_mask": record[_REAL_FRAMES]}

    def widen(self, batch: Batch) -> Batch:
        return batch | {"valid": tf.cast(batch["valid"], tf.float32)}

    def supervised(self, batch: Batch) -> tuple[Any, tf.Tensor, tf.Tensor]:
        if self.classifies:
            return {name: batch[name] for name in self.served}, *known_labels(batch)
        weight = tf.cast(batch["valid"][..., 0], tf.float32) * batch["weight"][:, None, None, None]
        return batch["video"], batch["motion"], weight


def _blank_padding(clip: Batch, real: tf.Tensor) -> Batch:
    flags = {key: real[-value.shape[0] :, None, None, None] for key, value in clip.items()}
    return {key: value * tf.cast(flags[key], value.dtype) for key, value in clip.items()}


READER = FlowReader
