"""The ADE20K scene parsing benchmark: classes 1 to 150, and 0 for void."""

from collections.abc import Iterable

from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.segmentation import pairs
from tfx_vision.layouts.text import read_names
from tfx_vision.layouts.tree import Tree
from tfx_vision.schemas.tasks.segmentation import SegmentationOptions

_CLASS_LIST = "objectInfo150.txt"


def scan(tree: Tree, options: SegmentationOptions, found: Findings) -> Iterable[Item]:
    names = [str(class_id) for class_id in range(1, 151)]
    if info := tree.find(_CLASS_LIST):
        names = [row.split(None, 4)[-1] for row in read_names(info.file) if row[0].isdigit()]
    found.class_names, found.void_label = ["void", *names], 0
    return pairs.scan(tree, options, found)


def detect(tree: Tree) -> bool:
    # Other datasets copy these folders, and for them class 0 is real.
    first = next(tree.files((".png",), tree.folder("annotations")), None)
    return first is not None and bool(
        first.base.upper().startswith("ADE_") or tree.find(_CLASS_LIST)
    )


LAYOUT = Layout("ade20k", "images/training/ADE_*.jpg beside annotations/training", detect, scan)
