"""Mapillary Vistas, v1.2 and v2.0."""

from collections.abc import Iterator

import msgspec

from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.segmentation.pairing import by_stem, pair_up
from tfx_vision.layouts.text import read_text
from tfx_vision.layouts.tree import Tree
from tfx_vision.schemas.options import known_split
from tfx_vision.schemas.tasks.segmentation import SegmentationOptions

_VOID = {"v2.0": 123, "v1.2": 65}
_BASES = ("training", "validation", "testing", "")


class _Label(msgspec.Struct):
    readable: str


class _Config(msgspec.Struct):
    labels: list[_Label]


def _newest_version(tree: Tree) -> str | None:
    return next((v for v in _VOID for base in _BASES if tree.folder(base, v)), None)


def _class_names(tree: Tree, version: str) -> list[str]:
    config = tree.find(f"config_{version}.json") or tree.find("config.json")
    if config is None:
        return [str(class_id) for class_id in range(_VOID[version] + 1)]
    try:
        labels = msgspec.json.decode(read_text(config.file), type=_Config).labels
    except msgspec.DecodeError as error:
        raise BadItem(
            f"is not Vistas' class list ({error}); restore it", config.file.path
        ) from None
    return [label.readable for label in labels]


def scan(tree: Tree, options: SegmentationOptions, found: Findings) -> Iterator[Item]:
    version = options.vistas_version or _newest_version(tree) or "v1.2"
    found.class_names, found.void_label = _class_names(tree, version), _VOID[version]
    found.notes.append(f"Vistas labels are {version}; --vistas-version chooses.")
    for base in _BASES:
        masks = (
            tree.folder(base, version, "labels")
            or tree.folder(base, version)
            or tree.folder(base, "labels")
        )
        images = by_stem(tree, tree.folder(base, "images"))
        yield from pair_up(images, by_stem(tree, masks), known_split(base), found)


def detect(tree: Tree) -> bool:
    return bool(
        _newest_version(tree) or (tree.find("config.json") and tree.folder("training/labels"))
    )


LAYOUT = Layout("vistas", "training/images beside training/v2.0/labels", detect, scan)
