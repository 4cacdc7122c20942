"""The splits that folder names give, told from classes such as `bullet_train` by their siblings."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from tfx_vision.schemas.options import known_split

Parts = tuple[str, ...]

_SPLIT_WORD = re.compile(r"train(?:ing)?|test(?:ing)?|e?val(?:id(?:ate|ation)?)?|dev")
_TRAINVAL = re.compile(r"train[-_ ]?val")
_FILLER = re.compile(r"set|data|images|split|(?<![a-z])v(?=\d)|[\W\d_]")


def _usual_name(name: str, siblings: Collection[str]) -> str:
    """`trainval` and `evaluation` stand for a split that no sibling gives."""
    if not (name == "evaluation" or _TRAINVAL.fullmatch(name)):
        return name
    words = (_SPLIT_WORD.search(other.lower()) for other in siblings if other.lower() != name)
    given = {known_split(word[0]) or "eval" for word in words if word}
    if name == "evaluation":
        return next((split for split in ("eval", "test") if split not in given), name)
    return name if given & {"train", "eval"} else "train"


def splits_among(names: Collection[str]) -> dict[str, str]:
    """Those that differ in their split alone, such as `seg_train` and `seg_test`."""
    by_rest: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        if word := _SPLIT_WORD.search(_usual_name(name.lower(), names)):
            rest = _FILLER.sub("", word.string.replace(word[0], "", 1))
            by_rest[rest][name] = known_split(word[0]) or "eval"
    splits = {
        name: split
        for alike in by_rest.values()
        if len(set(alike.values())) > 1
        for name, split in alike.items()
    }
    # Among many others, `train_track` and `test_track` are classes.
    if 2 * len(splits) < len(names):
        splits = {name: split for name, split in splits.items() if known_split(name)}
    return splits if len(splits) > 1 else {}


class Folders:
    """Some folders' paths, and all that lie above them."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.parts = {path: tuple(filter(None, path.split("/"))) for path in paths}
        self._children: dict[Parts, set[str]] = defaultdict(set)
        for parts in self.parts.values():
            for depth, name in enumerate(parts):
                self._children[parts[:depth]].add(name)
        self.splits = {parent: splits_among(names) for parent, names in self._children.items()}
        """For each parent, its children that are splits."""

    def children(self, parent: Parts) -> set[str]:
        return self._children.get(parent, set())

    def split_of(self, parts: Parts) -> tuple[str | None, int]:
        """A folder's split, and how deep the folder that gives it lies."""
        for depth, name in enumerate(parts):
            if split := self.splits[parts[:depth]].get(name):
                return split, depth
        return None, len(parts)


def folder_splits(paths: Iterable[str]) -> dict[str, str | None]:
    folders = Folders(set(paths))
    return {path: folders.split_of(parts)[0] for path, parts in folders.parts.items()}
