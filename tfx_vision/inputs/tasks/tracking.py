"""Exemplar and instance pairs, drawn anew each epoch, as SiamFC trains on them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfx_vision.errors import UsageError
from tfx_vision.inputs.decoding import Parsed
from tfx_vision.inputs.draws import Draws, Number, hashes_of
from tfx_vision.inputs.geometry import to_bytes
from tfx_vision.inputs.reader import Batch, Reader, Sampler
from tfx_vision.inputs.scalars import branch, is_static, larger, nearest, real, smaller
from tfx_vision.inputs.selection import Index, Selection
from tfx_vision.inputs.view import Pair, View
from tfx_vision.schemas.fields import IMAGE
from tfx_vision.schemas.options import Size
from tfx_vision.schemas.tasks.tracking import CROP_SIDE, EXEMPLAR_SIDE, FRAME, TRACK

_PREPROCESSING = ("siamese_fc_color", "siamese_fc_gray", "none")
_STRETCH = 0.05
_CENTRE_SIDE, _INSTANCE_SIDE = 247, 239
_JITTER = _CENTRE_SIDE - _INSTANCE_SIDE
_GREY_CHANCE = 0.25
_FIXED_SIZES = "Tracking pairs have SiamFC's fixed sizes; give neither size nor crop"


def _axis(stretched: Number, jitter: Number, side: int) -> tuple[Number, ...]:
    """One axis of `stretched_view`: corner, window, scaled, offset, and the target's shift."""

    def in_source(edge: Number) -> Number:
        return (2 * edge * CROP_SIDE + stretched) // (2 * stretched)

    # As in `resize_with_crop_or_pad`, the odd pixel is cut from, or added at, the far side.
    cut, added = larger(stretched - _CENTRE_SIDE, 0), larger(_CENTRE_SIDE - stretched, 0)
    start = cut // 2 - added // 2 + jitter + (_INSTANCE_SIDE - side) // 2
    low, high = larger(start, 0), smaller(start + side, stretched)
    corner, scaled, offset = in_source(low), high - low, low - start
    window = in_source(high) - corner
    centre = (CROP_SIDE / 2 - real(corner)) * real(scaled) / real(window) + real(offset)
    return corner, window, scaled, offset, centre - side / 2


def stretched_view(stretched: Number, jitter: Pair, side: int) -> tuple[View, tf.Tensor]:
    """SiamFC's resize to `stretched` and its crops, and where they leave the target, as (y, x).

    It is one resize of only the window that it needs, with edges rounded to whole source pixels.
    """
    axes = [_axis(stretched, move, side) for move in jitter]
    corner, window, scaled, offset, shift = zip(*axes, strict=True)
    if side == EXEMPLAR_SIDE or (is_static(stretched) and stretched == CROP_SIDE):
        # These never reach an edge, and saying so spares the checks.
        scaled, offset = (side, side), (0, 0)
        window = scaled if is_static(stretched) else window
    source, output = (CROP_SIDE, CROP_SIDE), (side, side)
    view = View(source, corner, window, scaled, offset, output, shrinks_at_most=1 + 2 * _STRETCH)
    return view, tf.stack(shift)


def _grey(pixels: tf.Tensor) -> tf.Tensor:
    weights = tf.constant([[0.2989] * 3, [0.5870] * 3, [0.1140] * 3])
    return tf.reshape(
        to_bytes(tf.cast(tf.reshape(pixels, [-1, 3]), tf.float32) @ weights), pixels.shape
    )


class TrackingReader(Reader):
    images = ("exemplar", "instance")
    normalization = "none"
    steps = usual_steps = ("stretch", "crop", "gray")
    records_per_example = 2
    keys = (IMAGE.key, TRACK.key, FRAME.key)
    refuses = (("size", _FIXED_SIZES), ("crop", _FIXED_SIZES))

    def __init__(
        self,
        data: Selection,
        size: Size | None,
        crop: Size | None,
        *,
        preprocessing: str | None = "siamese_fc_color",
        max_frame_dist: int = 100,
    ) -> None:
        super().__init__(data, None, None)
        self._preprocessing, self._max_gap = str(preprocessing).lower(), max_frame_dist
        if self._preprocessing not in _PREPROCESSING:
            raise UsageError(
                f"preprocessing={preprocessing!r} is not one of: {', '.join(_PREPROCESSING)}"
            )
        if max_frame_dist < 1:
            raise UsageError(f"max_frame_dist={max_frame_dist!r} should be at least 1")

    @property
    def served(self) -> Mapping[str, tuple[str, tuple[int, ...]]]:
        return dict.fromkeys(self.images, (IMAGE.key, ()))

    def sampler(self, index: Index) -> Sampler:
        tracks, frames = index.columns
        # Two datasets may use one track name. Within a track, frames are stored in order.
        tracks = tracks ^ self.data.dataset_numbers()
        by_track = np.argsort(tracks, kind="stable")
        tracks = tracks[by_track]
        starts = np.flatnonzero(np.concatenate([[True], tracks[1:] != tracks[:-1], [True]]))
        del tracks
        # One timeline for all tracks, end to end, so that a single search finds a frame.
        steps = np.diff(frames[by_track], prepend=0)
        within = np.delete(steps, starts[:-1])
        if within.size and within.min() > self._max_gap:
            raise UsageError(
                f"In {self.data.first.path}, a track's frames are at least {within.min()} apart, "
                f"so each would pair with itself. Raise max_frame_dist from {self._max_gap}."
            )
        del within
        steps[starts[:-1]] = 1
        timeline, records, bounds = (
            tf.constant(np.cumsum(steps, out=steps)),
            tf.constant(by_track),
            tf.constant(starts),
        )

        def last_until(times: tf.Tensor) -> tf.Tensor:
            return tf.searchsorted(timeline, times, side="right", out_type=tf.int64) - 1

        def sample(examples: tf.Tensor, seeds: tf.Tensor) -> tf.Tensor:
            for_gap, for_start = tf.unstack(hashes_of(seeds, ("gap", "start"), 2**62), axis=1)
            first, last = tf.gather(bounds, examples), tf.gather(bounds, examples + 1) - 1
            end = tf.gather(timeline, last)
            longest = tf.minimum(end - tf.gather(timeline, first), self._max_gap)
            gap = tf.minimum(1 + for_gap % tf.maximum(longest, 1), longest)
            exemplar = first + for_start % (last_until(end - gap) - first + 1)
            start = tf.gather(timeline, exemplar)
            # Where the object is absent at that gap, the next frame serves if it is near enough.
            following = tf.minimum(exemplar + 1, last)
            near = tf.gather(timeline, following) - start <= self._max_gap
            instance = tf.maximum(last_until(start + gap), tf.where(near, following, exemplar))
            return tf.gather(records, tf.stack([exemplar, instance], 1))

        return sample

    def example(self, records: Sequence[Parsed], draws: Draws) -> Batch:
        (exemplar, first), (instance, second) = self._crops(records, draws)
        pair = {"exemplar": exemplar, "instance": instance}
        if self._preprocessing == "siamese_fc_gray":
            pair = branch(
                draws.chance("gray", _GREY_CHANCE),
                lambda: tf.nest.map_structure(_grey, pair),
                lambda: pair,
            )
        return pair | {
            "id": records[0][TRACK.key],
            "frame_nos": tf.stack([record[FRAME.key] for record in records]),
            "shift": second - first,
        }

    def serve(self, records: Mapping[str, Parsed]) -> Batch:
        crops = self._crops([records[name] for name in self.images], Draws())
        return {name: pixels for name, (pixels, _) in zip(self.images, crops, strict=True)}

    def _crops(self, records: Sequence[Parsed], draws: Draws) -> list[tuple[tf.Tensor, tf.Tensor]]:
        """Each picture, and where the target lies from its centre, as (y, x)."""
        plain = self._preprocessing == "none"
        draws = Draws() if plain else draws
        crops = []
        for record, side in zip(
            records, (EXEMPLAR_SIDE, CROP_SIDE if plain else _INSTANCE_SIDE), strict=True
        ):
            low, high = CROP_SIDE * (1 - _STRETCH), CROP_SIDE * (1 + _STRETCH)
            stretched = nearest(draws.uniform("stretch", low, high, CROP_SIDE))
            top, left = (draws.up_to("crop", _JITTER, _JITTER // 2) for _ in range(2))
            view, shift = stretched_view(stretched, (top, left), side)
            crops.append((record.image(record[IMAGE.key], view), shift))
        return crops

    def supervised(self, batch: Batch) -> tuple[Any, tf.Tensor, tf.Tensor]:
        return {name: batch[name] for name in self.images}, batch["shift"], batch["weight"]


READER = TrackingReader
