"""Pascal VOC, and labelme's export of the same shape."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection

from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.segmentation.pairing import by_stem, only_dataset, pair_up
from tfx_vision.layouts.segmentation.pairs import grouped_by_folder
from tfx_vision.layouts.split_folders import folder_splits
from tfx_vision.layouts.split_lists import Lists, lists_in, named_in, split_of_the_rest
from tfx_vision.layouts.text import read_names
from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.schemas.options import Options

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


def scan(tree: Tree, options: Options, found: Findings) -> list[Item]:
    base = only_dataset(tree, _bases(tree))
    images = dict(by_stem(tree, tree.folder(base, "JPEGImages")))
    # Older labelme keeps arrays in SegmentationClass, and pictures in SegmentationClassPNG.
    folder = tree.folder(base, "SegmentationClassPNG") or tree.folder(base, "SegmentationClass")
    masks = dict(by_stem(tree, folder))
    # Lists elsewhere may be for VOC's boxes, which many more images have.
    root = tree.inside(base)
    lists = lists_in(root, ["ImageSets/Segmentation"]) or lists_in(root)
    if names := tree.find(base, "class_names.txt"):
        found.class_names = read_names(names.file)
    elif lists and all(map(_VOC_NAME.fullmatch, masks)):
        found.class_names, found.void_label = _CLASSES.split(), 255

    wanted = _keys_by_split(lists, images, masks, found)
    used = set().union(*wanted.values())
    found.counts["images without a mask or a split left out"] += len(images.keys() - used)
    items: list[Item] = []
    for split, keys in wanted.items():
        sides = ([(key, side[key]) for key in keys if key in side] for side in (images, masks))
        items += pair_up(next(sides), next(sides), split, found)
    return grouped_by_folder(_in_split_folders(items), options, found)


def _keys_by_split(
    lists: Lists, images: dict[str, Entry], masks: dict[str, Entry], found: Findings
) -> dict[str | None, list[str]]:
    if not lists:
        return {None: list(masks)}
    sources = [Item(entry.name, key, (entry.file,)) for key, entry in (masks | images).items()]
    wanted: dict[str | None, list[str]] = defaultdict(list)
    for item, split in named_in(lists, sources, found):
        wanted[split].append(item.group)
    if rest := split_of_the_rest(lists):
        wanted[rest] = sorted(set(masks).difference(*wanted.values()))
    return wanted


def _in_split_folders(items: list[Item]) -> Collection[list[Item]]:
    splits, parts = folder_splits(posixpath.dirname(item.id) for item in items), defaultdict(list)
    for item in items:
        parts[splits[posixpath.dirname(item.id)]].append(item)
    return parts.values()


LAYOUT = Layout("voc", "JPEGImages beside SegmentationClass", lambda tree: bool(_bases(tree)), scan)
