"""Tracking sequences to SiamFC crops, decoding each frame once for all its objects."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import xxhash

from tfx_vision.conversion.bursts import map_in_bursts
from tfx_vision.conversion.converter import Converter, Log
from tfx_vision.conversion.pictures import Stored, describe_image, load_picture
from tfx_vision.conversion.threads import ordered_map
from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Findings, Item
from tfx_vision.layouts.tracking import got10k, lasot, mot, otb, siamfc, vid
from tfx_vision.layouts.tracking.sequences import ABSENT, Target, TrackingLayout
from tfx_vision.media.crops import Cropper, enough_for_crops
from tfx_vision.media.geometry import Array
from tfx_vision.media.images import Picture
from tfx_vision.schemas.fields import Values
from tfx_vision.schemas.options import Options
from tfx_vision.schemas.tasks import tracking as schema
from tfx_vision.schemas.tasks.tracking import CROP_SIDE

_FARTHEST = 1e6
_CROP_SIZE = CROP_SIDE, CROP_SIDE


class _Crop(NamedTuple):
    target: Target
    picture: Array | Picture
    """The pixels that we cut, or a source that is a crop already."""
    target_size: list[float]


class TrackingConverter(Converter[schema.TrackingOptions]):
    layouts = (vid.LAYOUT, mot.LAYOUT, otb.LAYOUT, lasot.LAYOUT, got10k.LAYOUT, siamfc.LAYOUT)

    def expected_records(self, item: Item) -> float:
        return sum(map(len, self._targets_by_frame(item, Log(item))))

    def records(self, item: Item, log: Log) -> Iterator[Values]:
        record = functools.partial(self._record, item)
        crops = self._crops(item, log)
        # The size estimate takes only the first, and should not wait for a whole burst.
        yield from map(record, itertools.islice(crops, 1))
        yield from map_in_bursts(record, crops, lambda _: _CROP_SIZE, self.threads)

    def _crops(self, item: Item, log: Log) -> Iterator[_Crop]:
        def cut(targets: list[Target]) -> list[_Crop | None] | BadItem:
            try:
                return _crops_in_frame(item, targets, self.options)
            except BadItem as error:
                return error

        for result in ordered_map(cut, self._targets_by_frame(item, log), self.threads):
            if isinstance(result, BadItem):
                log.reject(str(result), path=result.path or item.files[0].path)
            else:
                log.counts[ABSENT] += sum(crop is None for crop in result)
                yield from filter(None, result)

    def _targets_by_frame(self, item: Item, log: Log) -> list[list[Target]]:
        layout = next(
            cast(TrackingLayout, each) for each in self.layouts if each.name == self.recipe.layout
        )
        found = Findings()
        frames: dict[int, dict[str, Target]] = defaultdict(dict)
        for target in layout.targets(item, found):
            box = target.box
            if (
                box is not None
                and len(box) == 4
                and (not any(box[2:]) or all(map(math.isnan, box)))
            ):
                found.counts[ABSENT] += 1
            elif box is not None and not (
                len(box) == 4 and min(box[2:]) > 0 and all(abs(v) < _FARTHEST for v in box)
            ):
                found.reject(
                    target.source, "is not x,y,w,h with a size above 0; correct it", target.line
                )
            elif frames[target.place].setdefault(target.track, target) is not target:
                found.reject(
                    target.source,
                    f"repeats object {target.track} in one frame; keep one",
                    target.line,
                )
        log.counts.update(found.counts)
        for reject in found.rejects:
            log.reject(reject.reason, path=reject.path, line=reject.line)
        numbers = sorted({item.data[place] for place in frames})
        kept = set(numbers[:: self.options.frame_step][: self.options.max_per_video])
        return [
            list(frames[place].values()) for place in sorted(frames) if item.data[place] in kept
        ]

    def _record(self, item: Item, crop: _Crop) -> Values:
        if isinstance(crop.picture, Picture):
            image = Stored.of_picture(crop.picture, self.options)
        else:
            codec = self.options.codec or "jpeg"
            image = Stored.of_pixels(crop.picture, codec, self.options.quality)
        track, number = f"{item.id}#{crop.target.track}", item.data[crop.target.place]
        return {
            **describe_image(f"{track}#{number}", item.group, image),
            schema.TRACK.key: track,
            schema.TRACK_KEY.key: xxhash.xxh3_64_intdigest(track.encode()) >> 1,
            schema.FRAME.key: number,
            schema.TARGET.key: crop.target_size,
        }


def _crops_in_frame(item: Item, targets: list[Target], options: Options) -> list[_Crop | None]:
    """One for each object; None for one that has left the frame."""
    file, boxes = item.files[targets[0].place], [target.box for target in targets]
    picture = load_picture(file, options, lambda size: enough_for_crops(size, boxes))
    if (stated := targets[0].frame_size) and stated != picture.size:
        raise BadItem(
            f"is {picture.size[1]}x{picture.size[0]}, but its annotation says "
            f"{stated[1]}x{stated[0]}; restore the frames, or scale the boxes and that size",
            file.path,
        )
    cropper = Cropper(picture.pixels, picture.shrunk)
    crops: list[_Crop | None] = []
    for target in targets:
        if target.box is None:
            if picture.size != _CROP_SIZE:
                raise BadItem(f"is not a {CROP_SIDE}x{CROP_SIDE} crop; curate it again", file.path)
            crops.append(_Crop(target, picture, [0.0, 0.0]))
        elif _is_visible(target.box, picture):
            crops.append(_Crop(target, *cropper.crop(target.box)))
        else:
            crops.append(None)
    return crops


def _is_visible(box: Sequence[float], picture: Picture) -> bool:
    x, y, width, height = box
    return x + width > 0 and y + height > 0 and y < picture.size[0] and x < picture.size[1]


CONVERTER = TrackingConverter
