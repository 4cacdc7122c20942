"""Videos and frame folders to triplets."""

import itertools
from collections.abc import Iterator, Sequence

import cv2

from tfx_vision.conversion.converter import Log, Recipe
from tfx_vision.conversion.legacy import ImportingConverter
from tfx_vision.conversion.pictures import (
    Stored,
    describe,
    load_picture,
    load_placed,
    own_codec,
    store_alike,
)
from tfx_vision.conversion.threads import ordered_map
from tfx_vision.conversion.video_frames import stored_frames
from tfx_vision.conversion.windows import VIDEO_WORK_PER_BYTE, Windows
from tfx_vision.errors import BadItem, UsageError
from tfx_vision.layouts import frames, videos, vimeo90k
from tfx_vision.layouts.base import Findings, Item
from tfx_vision.layouts.tfrecords import Features, records_layout
from tfx_vision.media.geometry import Placement
from tfx_vision.media.images import Picture
from tfx_vision.media.measures import change, unlikeness
from tfx_vision.schemas.fields import Values
from tfx_vision.schemas.tasks import triplets as schema
from tfx_vision.schemas.tasks.triplets import TripletOptions

_FRAME_KEYS = (schema.FIRST.key, schema.MIDDLE_KEY, schema.LAST.key)

Numbered = tuple[int, Stored]


def _video_name(features: Features) -> str:
    return features[schema.VIDEO_NAME.key][0].decode(errors="backslashreplace")


class TripletConverter(ImportingConverter[TripletOptions]):
    layouts = (
        vimeo90k.LAYOUT,
        videos.LAYOUT,
        frames.LAYOUT,
        records_layout((*_FRAME_KEYS, schema.NUMBERS_KEY, schema.VIDEO_NAME.key), _video_name),
    )

    @classmethod
    def prepare(
        cls, recipe: Recipe, options: TripletOptions, items: Sequence[Item], found: Findings
    ) -> None:
        if recipe.layout == "tfrecords" and not options.channel_order:
            raise UsageError(
                "These records do not say how they hold colour. Add --channel-order bgr if the TF1 "
                "converter wrote them (it swaps red and blue), or --channel-order rgb."
            )
        if options.fps and recipe.layout != "videos":
            raise UsageError("--fps needs video files, which have timestamps; use --frame-step")

    @property
    def _windows(self) -> Windows:
        return Windows(self.options.between + 2, self.options)

    @property
    def work_per_byte(self) -> int:
        return VIDEO_WORK_PER_BYTE if self.recipe.layout == "videos" else 1

    def expected_records(self, item: Item) -> float:
        if self.recipe.layout == "videos":
            return self._windows.count_in_video(item.files[0].path)
        return item.units if self.importing else self._windows.count(len(item.files))

    def from_source(self, item: Item, log: Log) -> Iterator[Values]:
        options, cut, kept = self.options, 0, 0
        cutter = self._video_windows if self.recipe.layout == "videos" else self._still_windows
        for window in cutter(item):
            cut += 1
            numbers, stored = zip(*window, strict=True)
            values = self._values(f"{item.id}#{numbers[0]}", item.group, item.id, numbers, stored)
            if options.drop_static and values[schema.MOTION.key] < schema.STATIC_BELOW:
                log.counts["static triplets left out"] += 1
            elif options.drop_cuts and values[schema.CUT.key] > schema.CUT_ABOVE:
                log.counts["triplets across a scene cut left out"] += 1
            else:
                yield values
                if (kept := kept + 1) == options.max_per_video:
                    return
        if not cut:
            raise BadItem(
                f"has too few frames for one example of {self._windows.length}; "
                "remove it, or lower --between or --frame-step"
            )

    def _video_windows(self, item: Item) -> Iterator[list[Numbered]]:
        windows = self._windows
        return windows.cut(stored_frames(item.files[0].path, windows, self.options, self.threads))

    def _still_windows(self, item: Item) -> Iterator[list[Numbered]]:
        # The first frame settles the size and codec, so that a record's frames agree.
        first, placement = load_placed(item.files[0], self.options)
        codec = self.options.codec or own_codec(first)

        def store(place: int) -> Numbered:
            picture = first
            if place:
                picture = load_picture(item.files[place], self.options, lambda _: placement.scaled)
            return place, Stored.of_picture(picture, self.options, placement, codec)

        for start, end in itertools.pairwise([0, *item.data, len(item.files)]):
            places = self._windows.wanted(range(start, end))
            yield from self._windows.cut(ordered_map(store, places, self.threads))

    def from_record(self, source_id: str, group: str, features: Features) -> Values:
        pictures = [self.decoded(data) for key in _FRAME_KEYS for data in features[key]]
        numbers = features[schema.NUMBERS_KEY]
        if not len(pictures) == len(numbers) == self._windows.length:
            raise BadItem(f"has {len(pictures)} frames and {len(numbers)} numbers; check --between")
        if self.options.channel_order == "bgr":
            pictures = [
                Picture(cv2.cvtColor(p.pixels, cv2.COLOR_BGR2RGB), p.lossy) for p in pictures
            ]
        placement = Placement.plan(pictures[0].size, self.options)
        stored = store_alike(pictures, self.options, placement)
        return self._values(source_id, group, _video_name(features), numbers, stored)

    @staticmethod
    def _values(
        source_id: str, group: str, video: str, numbers: Sequence[int], stored: Sequence[Stored]
    ) -> Values:
        neighbours = list(itertools.pairwise(frame.measures.thumbnail for frame in stored))
        return describe(source_id, group, stored) | {
            schema.FIRST.key: stored[0].data,
            schema.MIDDLE_KEY: [frame.data for frame in stored[1:-1]],
            schema.LAST.key: stored[-1].data,
            schema.NUMBERS_KEY: numbers,
            schema.VIDEO_NAME.key: video,
            schema.CHANNELS.key: 3,
            schema.SHAPE.key: [*stored[0].size, 3],
            schema.MOTION.key: max(itertools.starmap(change, neighbours)),
            schema.CUT.key: max(itertools.starmap(unlikeness, neighbours)),
        }


CONVERTER = TripletConverter
