"""Pascal VOC, and labelme's export of the same shape."""

import re
from collections.abc import Iterator

from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.segmentation.pairing import by_stem, only_dataset, pair_up
from tfx_vision.layouts.text import read_lines, read_names
from tfx_vision.layouts.tree import Tree
from tfx_vision.schemas.options import Options, known_split

_CLASSES = (
    "background aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse "
    "motorbike person pottedplant sheep sofa train tvmonitor"
)
# Many datasets borrow VOC's folders, and have classes of their own.
_VOC_NAME = re.compile(r"(20\d\d_)?\d{6}")


def _bases(tree: Tree) -> list[str]:
    if tree.folder("SegmentationClass"):
        return [""]
    inner = (*tree.folders(), *tree.folders("VOCdevkit"))
    return [base for base in inner if tree.folder(base, "SegmentationClass")]


def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    base = only_dataset(tree, _bases(tree))
    images = dict(by_stem(tree, tree.folder(base, "JPEGImages")))
    # Older labelme keeps arrays in SegmentationClass, and pictures in SegmentationClassPNG.
    folder = tree.folder(base, "SegmentationClassPNG") or tree.folder(base, "SegmentationClass")
    masks = dict(by_stem(tree, folder))
    lists = {
        name: tree.find(base, f"ImageSets/Segmentation/{name}.txt")
        for name in ("train", "val", "test")
    }
    if names := tree.find(base, "class_names.txt"):
        found.class_names = read_names(names.file)
    elif any(lists.values()) and all(map(_VOC_NAME.fullmatch, masks)):
        found.class_names, found.void_label = _CLASSES.split(), 255

    wanted: dict[str | None, list[str]] = {} if any(lists.values()) else {None: list(masks)}
    for name, listing in lists.items():
        for line, key in read_lines(listing.file) if listing else ():
            if key in images or key in masks:
                wanted.setdefault(known_split(name), []).append(key)
            elif listing:
                found.reject(listing.file.path, f"{key} has no image or mask; restore them", line)
    used = {key for keys in wanted.values() for key in keys}
    found.counts["images without a mask or a split left out"] += len(images.keys() - used)
    for split, keys in wanted.items():
        sides = (
            [(key, side[key]) for key in dict.fromkeys(keys) if key in side]
            for side in (images, masks)
        )
        yield from pair_up(next(sides), next(sides), split, found)


LAYOUT = Layout("voc", "JPEGImages beside SegmentationClass", lambda tree: bool(_bases(tree)), scan)
