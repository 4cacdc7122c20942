"""Videos and ground-truth flow to clips."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tfx_vision.conversion.converter import Log, Recipe, blaming, class_facts
from tfx_vision.conversion.flow_fields import StoredField
from tfx_vision.conversion.legacy import ImportingConverter
from tfx_vision.conversion.pictures import Stored, describe, load_placed, read_source, store_alike
from tfx_vision.conversion.video_clips import video_clips
from tfx_vision.conversion.windows import VIDEO_WORK_PER_BYTE, Windows
from tfx_vision.errors import BadItem, UsageError
from tfx_vision.layouts.base import Findings, Item
from tfx_vision.layouts.flow import chairs, class_videos, hmdb51, kinetics, kitti, sintel, ucf101
from tfx_vision.layouts.tfrecords import Features, by_content, records_layout
from tfx_vision.media.flow import FlowField, decode_flow
from tfx_vision.media.geometry import Array, Placement, size_of
from tfx_vision.media.images import encode_png
from tfx_vision.media.masks import decode_mask
from tfx_vision.schemas.fields import Values
from tfx_vision.schemas.tasks import flow as schema
from tfx_vision.schemas.tasks.flow import FlowOptions

_TF1_FLOW_SIZE = (40, 60)


class FlowConverter(ImportingConverter[FlowOptions]):
    layouts = (
        sintel.LAYOUT,
        kitti.LAYOUT,
        chairs.LAYOUT,
        kinetics.LAYOUT,
        ucf101.LAYOUT,
        hmdb51.LAYOUT,
        class_videos.LAYOUT,
        records_layout(
            (schema.VIDEO.key, schema.MOTION.key, schema.LABEL.key), by_content(schema.VIDEO.key)
        ),
    )

    @classmethod
    def prepare(
        cls, recipe: Recipe, options: FlowOptions, items: Sequence[Item], found: Findings
    ) -> None:
        super().prepare(recipe, options, items, found)
        recipe.labels.declared = bool(recipe.labels.names)
        has_flow = recipe.layout in (*schema.TRUTH_LAYOUTS, "tfrecords")
        if has_flow and (options.fps or options.frame_step > 1):
            raise UsageError(
                "Stored flow joins neighbouring frames; leave --fps and --frame-step out"
            )

    @property
    def _from_video(self) -> bool:
        return not self.importing and self.recipe.layout not in schema.TRUTH_LAYOUTS

    @property
    def _windows(self) -> Windows:
        return Windows(self.options.frames_per_clip(self.recipe.layout), self.options)

    @property
    def work_per_byte(self) -> int:
        return VIDEO_WORK_PER_BYTE if self._from_video else 1

    def expected_records(self, item: Item) -> float:
        return (
            max(1, self._windows.count_in_video(item.files[0].path))
            if self._from_video
            else item.units
        )

    def from_source(self, item: Item, log: Log) -> Iterator[Values]:
        return self._video_clips(item, log) if self._from_video else iter([self._truth_clip(item)])

    def _video_clips(self, item: Item, log: Log) -> Iterator[Values]:
        label = self.class_id(item.data) if item.data else -1
        clip = None
        for clip in video_clips(item.files[0].path, self._windows, self.options, self.threads):
            log.counts["videos shorter than a clip"] += len(clip) < self._windows.length
            fields = [frame.field_to_next for frame in clip[:-1] if frame.field_to_next]
            stored = [frame.stored for frame in clip]
            yield self._values(f"{item.id}#{clip[0].number}", item.group, stored, fields, label)
        if clip is None:
            raise BadItem(
                "has too few frames for flow, which needs 2; remove it, or lower --frame-step"
            )

    def _truth_clip(self, item: Item) -> Values:
        pictures = [load_placed(file, self.options)[0] for file in item.files]
        size, count = pictures[0].size, len(pictures) - 1
        if any(picture.size != size for picture in pictures):
            raise BadItem("differs in size from the frames after it; restore them")
        placement = Placement.plan(size, self.options)
        invalid_masks = iter(item.annotations[count:])
        fields = []
        for file, has_mask in zip(
            item.annotations[:count], item.data or [False] * count, strict=True
        ):
            with blaming(file.path):
                field = decode_flow(read_source(file))
                _check_size(field.vectors, size)
            if has_mask:
                with blaming((mask := next(invalid_masks)).path):
                    invalid = decode_mask(read_source(mask), {}).ids
                    _check_size(invalid, size)
                field = field.only(invalid == 0)
            fields.append(StoredField.of(field, placement, self.options.flow_dtype))
        stored = store_alike(pictures, self.options, placement)
        return self._values(item.id, item.group, stored, fields, -1)

    def from_record(self, source_id: str, group: str, features: Features) -> Values:
        """The TF1 loader shrinks frames to the flow's size and leaves the vectors as they are."""
        size = self.options.size or _TF1_FLOW_SIZE
        placement = Placement(size, size)
        motion = b"".join(features[schema.MOTION.key])
        encoded = features[schema.VIDEO.key]
        count, rest = divmod(len(motion), size[0] * size[1] * 8)
        if rest or count not in (len(encoded) - 1, len(encoded)) or len(encoded) < 2:
            raise BadItem(
                f"has {len(motion):,} bytes of flow for {len(encoded)} frames, which does not fit "
                f"{size[0]}x{size[1]}; give the flow's size with --height and --width"
            )
        pictures = [self.decoded(data) for data in encoded]
        # A second round of JPEG would move the values away from that loader's.
        unchanged = all(picture.size == size and picture.original for picture in pictures)
        stored = store_alike(pictures, self.options, placement, None if unchanged else "png")
        vectors = np.frombuffer(motion, "<f4").reshape(count, *size, 2)[: len(encoded) - 1]
        fields = [
            StoredField.of(FlowField.checked(field), placement, self.options.flow_dtype)
            for field in vectors
        ]
        label = features[schema.LABEL.key][0]
        if not isinstance(label, int) or not -1 <= label < 1_000_000:
            raise BadItem(f"has the label {label!r}, which is not a class id")
        return self._values(source_id, group, stored, fields, label)

    def _values(
        self,
        source_id: str,
        group: str,
        frames: Sequence[Stored],
        fields: Sequence[StoredField],
        label: int,
    ) -> Values:
        size, known = frames[0].size, sum(field.known for field in fields)
        return {
            **describe(source_id, group, frames),
            **class_facts({label: 1} if label >= 0 else {}),
            schema.VIDEO.key: [frame.data for frame in frames],
            schema.MOTION.key: [field.data for field in fields],
            schema.VALID.key: _validity([field.valid for field in fields], size),
            schema.MOTION_FORMAT.key: self.options.flow_dtype,
            schema.LABEL.key: label,
            schema.FRAME_COUNT.key: len(frames),
            schema.MEAN_FLOW.key: sum(field.total_length for field in fields) / max(known, 1),
            schema.MAX_FLOW.key: max(field.longest for field in fields),
            schema.VALID_SHARE.key: known / (len(fields) * size[0] * size[1]),
            schema.NON_FINITE.key: sum(field.non_finite for field in fields),
        }


def _check_size(array: Array, size: tuple[int, int]) -> None:
    if size_of(array) != size:
        raise BadItem(
            f"is {array.shape[1]}x{array.shape[0]} but its frames are {size[1]}x{size[0]}; "
            "restore it"
        )


def _validity(masks: Sequence[Array | None], size: tuple[int, int]) -> Iterable[bytes]:
    if all(mask is None for mask in masks):
        return []
    return [encode_png(np.ones(size, np.uint8) if m is None else m.astype(np.uint8)) for m in masks]


CONVERTER = FlowConverter
