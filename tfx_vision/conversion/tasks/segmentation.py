"""Images and masks to records."""

from collections.abc import Iterator, Sequence

import numpy as np

from tfx_vision.conversion.converter import Log, Recipe, blaming, class_facts
from tfx_vision.conversion.legacy import ImportingConverter
from tfx_vision.conversion.mask_probe import (
    BLACK_AND_WHITE,
    SOFT_EDGED,
    probe_ids,
    probe_palette,
    require_palette,
)
from tfx_vision.conversion.pictures import Stored, describe_image, load_placed, read_source
from tfx_vision.errors import BadItem, UsageError
from tfx_vision.layouts.base import Findings, Item
from tfx_vision.layouts.segmentation import ade20k, cityscapes, kitti, pairs, vistas, voc
from tfx_vision.layouts.tfrecords import Features, by_content, records_layout
from tfx_vision.media.geometry import Placement, size_of
from tfx_vision.media.images import Picture, encode_png
from tfx_vision.media.masks import MaskFile, count_ids, decode_mask, has_grey_areas, map_ids
from tfx_vision.schemas.fields import IMAGE, Values
from tfx_vision.schemas.tasks import segmentation as schema
from tfx_vision.schemas.tasks.segmentation import SegmentationOptions

_USUAL_VOID, _WIDE_VOID = 255, 65_535
_ALL_BUT_VOID = {class_id: class_id for class_id in range(_USUAL_VOID)}


class SegmentationConverter(ImportingConverter[SegmentationOptions]):
    layouts = (
        cityscapes.LAYOUT,
        kitti.LAYOUT,
        vistas.LAYOUT,
        voc.LAYOUT,
        ade20k.LAYOUT,
        pairs.LAYOUT,
        records_layout((IMAGE.key, schema.MASK.key), by_content(IMAGE.key)),
    )

    @classmethod
    def prepare(
        cls, recipe: Recipe, options: SegmentationOptions, items: Sequence[Item], found: Findings
    ) -> None:
        if options.label_map or options.color_table:
            found.class_names, found.label_map, found.void_label = (
                None,
                options.label_map or {},
                None,
            )
        super().prepare(recipe, options, items, found)
        own, given = found.class_names or [], recipe.labels.names
        # Cityscapes' list of all labels, or ADE20K's without its void.
        is_unmapped = found.label_map and len(given) > len(own) + 1
        if own and (is_unmapped or (found.void_label == 0 and len(given) == len(own) - 1)):
            raise UsageError(
                f"--classes lists {len(given)} names, and {recipe.layout}'s masks are stored with "
                f"{len(own)} ids: 0 is {own[0]}, and so on. List those, or add --label-map."
            )
        if found.void_label == _USUAL_VOID and options.void_label not in (None, _USUAL_VOID):
            recipe.moves_void = True
        colours = {int(rgb.lstrip("#"), 16): i for rgb, i in (options.color_table or {}).items()}
        recipe.color_table, recipe.label_map = colours or found.color_table, found.label_map
        void = found.void_label if options.void_label is None else options.void_label
        is_home_made = recipe.layout in ("pairs", "voc") and found.void_label is None
        if is_home_made and not colours:
            recipe.palette = probe_palette(items)
        if is_home_made and void is None and not (colours or recipe.label_map):
            ids, recipe.label_map = probe_ids(items)
            if recipe.label_map == BLACK_AND_WHITE:
                found.notes.append(f"Masks hold only 0 and {max(ids)}, stored as classes 0 and 1.")
            elif recipe.label_map == SOFT_EDGED:
                found.notes.append("Masks are black and white with soft edges: from 128, class 1.")
            elif max(ids, default=0) > 255:
                void = _WIDE_VOID
        if void is None:
            targets = (*recipe.label_map.values(), *recipe.color_table.values())
            is_wide = max([len(recipe.labels.names), *targets]) > _USUAL_VOID
            void = _WIDE_VOID if is_wide else _USUAL_VOID
        recipe.labels.void, recipe.labels.declared = void, bool(recipe.labels.names)

    @property
    def _void(self) -> int:
        return self.recipe.labels.void or 0

    def from_source(self, item: Item, log: Log) -> Iterator[Values]:
        picture, _ = load_placed(item.files[0], self.options)
        if not item.annotations:
            nothing = np.full(picture.size, self._void, np.min_scalar_type(self._void))
            yield self._values(item.id, item.group, picture, MaskFile(nothing))
            return
        with blaming(item.annotations[0].path):
            mask = decode_mask(read_source(item.annotations[0]), self.recipe.color_table)
            if self.recipe.palette:
                require_palette(mask, self.recipe.palette)
            if item.data != cityscapes.ALREADY_MAPPED:
                mask = self._mapped(mask)
            if self.recipe.moves_void:
                mask = MaskFile(map_ids(mask.ids, _ALL_BUT_VOID, self._void))
            values = self._values(item.id, item.group, picture, mask)
        yield values

    def from_record(self, source_id: str, group: str, features: Features) -> Values:
        mask = self._mapped(decode_mask(features[schema.MASK.key][0], self.recipe.color_table))
        return self._values(source_id, group, self.decoded(features[IMAGE.key][0]), mask)

    def _mapped(self, mask: MaskFile) -> MaskFile:
        mapping = self.recipe.label_map
        guessed = {} if self.options.label_map else mapping
        if guessed == BLACK_AND_WHITE:
            fits = count_ids(mask.ids).keys() <= guessed.keys()
        else:
            fits = guessed != SOFT_EDGED or not has_grey_areas(mask.ids)
        if not fits:
            others = sorted(count_ids(mask.ids).keys() - {0, 255})
            raise BadItem(
                f"holds the ids {others[:8]} where other masks are black and white; "
                "correct it, or add --void-label 255 if 255 means unlabelled"
            )
        return MaskFile(map_ids(mask.ids, mapping, self._void)) if mapping else mask

    def _values(self, source_id: str, group: str, picture: Picture, mask: MaskFile) -> Values:
        if (size := size_of(mask.ids)) != picture.size:
            if picture.orientation.size(size) != picture.size:
                raise BadItem(
                    f"is {size[1]}x{size[0]} but its image is {picture.size[1]}x{picture.size[0]}; "
                    "export both at one size"
                )
            # It fits only the pixels as they lie in the file, so it was drawn on those.
            mask = MaskFile(picture.orientation.apply(mask.ids))
        placement = Placement.plan(picture.size, self.options)
        ids = mask.ids if placement.keeps(picture.size) else placement.ids(mask.ids, self._void)
        counts = count_ids(ids)
        void_share = counts.pop(self._void, 0) / ids.size
        return {
            **describe_image(source_id, group, Stored.of_picture(picture, self.options, placement)),
            **class_facts(counts),
            schema.MASK.key: mask.original
            if mask.original and ids is mask.ids
            else encode_png(ids),
            schema.MASK_FORMAT.key: "png",
            schema.VOID_SHARE.key: void_share,
        }


CONVERTER = SegmentationConverter
