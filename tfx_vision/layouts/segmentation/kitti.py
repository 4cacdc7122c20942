"""KITTI semantics and KITTI road."""

from collections.abc import Iterator

from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.segmentation.cityscapes import use_cityscapes_classes
from tfx_vision.layouts.segmentation.pairing import by_stem, only_dataset, pair_up
from tfx_vision.layouts.tree import Tree
from tfx_vision.schemas.options import Options

# Red marks what is evaluated and blue marks road, so black and pure blue carry no label.
_ROAD_COLOURS = {0xFF0000: 0, 0xFF00FF: 1, 0x000000: 255, 0x0000FF: 255}


def _labelled_folders(tree: Tree) -> list[str]:
    return [
        base
        for base in ("training", "", "data_road/training", "data_semantics/training")
        if tree.folder(base, "image_2")
        and (tree.folder(base, "semantic") or tree.folder(base, "gt_image_2"))
    ]


def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    base = only_dataset(tree, _labelled_folders(tree))
    if semantic := tree.folder(base, "semantic"):
        use_cityscapes_classes(found)
        masks = by_stem(tree, semantic)
    else:
        found.class_names, found.void_label = ["background", "road"], 255
        found.color_table = _ROAD_COLOURS
        # The `_lane_` masks beside them belong to another benchmark.
        drawn = by_stem(tree, tree.folder(base, "gt_image_2"))
        masks = [(key.replace("_road_", "_"), entry) for key, entry in drawn if "_lane_" not in key]
    yield from pair_up(by_stem(tree, tree.folder(base, "image_2")), masks, "train", found)
    if base:
        testing = tree.folder(base.replace("training", "testing"), "image_2")
        yield from pair_up(by_stem(tree, testing), [], "test", found)


LAYOUT = Layout(
    "kitti",
    "training/image_2 beside training/semantic or training/gt_image_2",
    lambda tree: bool(_labelled_folders(tree)),
    scan,
)
