"""Cityscapes, with its label ids mapped to the 19 training classes."""

import re
from collections.abc import Iterator

from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.segmentation.pairing import by_stem, pair_up
from tfx_vision.layouts.tree import Tree
from tfx_vision.schemas.options import known_split
from tfx_vision.schemas.tasks.segmentation import SegmentationOptions

_CLASSES = {
    7: "road", 8: "sidewalk", 11: "building", 12: "wall", 13: "fence", 17: "pole",
    19: "traffic light", 20: "traffic sign", 21: "vegetation", 22: "terrain", 23: "sky",
    24: "person", 25: "rider", 26: "car", 27: "truck", 28: "bus", 31: "train",
    32: "motorcycle", 33: "bicycle",
}  # fmt: skip
ALREADY_MAPPED = "already mapped"
"""`Item.data` for a mask that holds training ids."""


def use_cityscapes_classes(found: Findings) -> None:
    found.class_names, found.void_label = list(_CLASSES.values()), 255
    found.label_map = {label_id: train_id for train_id, label_id in enumerate(_CLASSES)}


def scan(tree: Tree, options: SegmentationOptions, found: Findings) -> Iterator[Item]:
    use_cityscapes_classes(found)
    for folder in tree.folders("leftImg8bit"):
        name = folder.rpartition("/")[2]
        images = [(re.sub("(?i)_leftImg8bit$", "", k), e) for k, e in by_stem(tree, folder)]
        if not (split := known_split(name)):
            found.counts[f"images in {folder} left out"] += len(images)
            continue
        masks = {}
        for ending in ("_gtfine_labeltrainids", "_gtfine_labelids"):
            for key, entry in by_stem(tree, tree.folder("gtFine", name)):
                if key.lower().endswith(ending):
                    masks[key[: -len(ending)]] = entry
        # City and sequence number: frames of one drive.
        for item in pair_up(
            images, masks.items(), split, found, lambda e: e.base.rsplit("_", 2)[0]
        ):
            item.labelled = split != "test"
            if any(mask.path.lower().endswith("trainids.png") for mask in item.annotations):
                item.data = None if options.label_map else ALREADY_MAPPED
            yield item


LAYOUT = Layout(
    "cityscapes",
    "leftImg8bit/SPLIT/CITY beside gtFine/SPLIT/CITY",
    lambda tree: bool(tree.folder("leftImg8bit")),
    scan,
)
