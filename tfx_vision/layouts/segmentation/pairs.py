"""`images/` and `masks/`, matched by stem."""

import itertools
from collections.abc import Iterator

from tfx_vision.layouts.base import Findings, Item, Layout, own_split
from tfx_vision.layouts.segmentation.pairing import by_stem, pair_up
from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.schemas.options import Options

_IMAGE_FOLDERS = ("images", "image", "imgs", "img", "img_dir")
_MASK_FOLDERS = ("masks", "mask", "labels", "annotations", "ann_dir")

_Keyed = list[tuple[str, Entry]]


def _first_folder(tree: Tree, base: str, names: tuple[str, ...]) -> str | None:
    return next(filter(None, (tree.folder(base, name) for name in names)), None)


def _sets(tree: Tree) -> Iterator[tuple[_Keyed, _Keyed, str | None]]:
    """Images, masks and their split."""
    bases = [base for base in ("", *tree.folders()) if _first_folder(tree, base, _IMAGE_FOLDERS)]
    for base in bases:
        images = by_stem(tree, _first_folder(tree, base, _IMAGE_FOLDERS))
        masks = by_stem(tree, _first_folder(tree, base, _MASK_FOLDERS))
        splits = {key: own_split(base or (key if "/" in key else "")) for key, _ in images + masks}
        for split in sorted(set(splits.values()), key=str):
            yield (
                [e for e in images if splits[e[0]] == split],
                [e for e in masks if splits[e[0]] == split],
                split,
            )
    if not bases:
        # A JPEG with its PNG mask beside it.
        images, masks = (
            [(entry.without_suffix, entry) for entry in tree.children("", suffixes)]
            for suffixes in ((".jpg", ".jpeg"), (".png",))
        )
        yield images, masks, None


def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    return itertools.chain.from_iterable(pair_up(*sides, found) for sides in _sets(tree))


LAYOUT = Layout(
    "pairs",
    "images/NAME.jpg with masks/NAME.png, optionally by split",
    lambda tree: any(images and masks for images, masks, _ in _sets(tree)),
    scan,
)
