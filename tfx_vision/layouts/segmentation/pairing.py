"""Matching images to masks by name, never by listing order."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from tfx_vision.errors import UsageError
from tfx_vision.layouts.base import Findings, Item, image_group
from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.media.images import IMAGE_SUFFIXES

Keyed = Iterable[tuple[str, Entry]]

MASK_ENDINGS = "mask|labels?|seg|segmentation|gt"
MASK_ENDING = re.compile(rf"[_.-]({MASK_ENDINGS})$", re.IGNORECASE)
# What a name may carry to tell its side. CamVid's masks end in `_L`.
_SIDE_WORDS = re.compile(
    r"(?<![^/])(?:(?:img|image|mask|label|seg|gt)(?:[_.-]|(?=\d)))+(?=[^/]+$)"
    rf"|(?:[_.-](?:img|image|sat|training|test|manual\d?|{MASK_ENDINGS}|l))+$"
)


def only_dataset(tree: Tree, folders: Sequence[str]) -> str:
    """The one of these folders, or INPUT itself if there is none."""
    if len(folders) > 1:
        raise UsageError(
            f"{tree.path} holds several datasets: {', '.join(folders)}. Give one as INPUT, and any "
            "other with --eval-input or --test-input; or convert each, and read them as one."
        )
    return "".join(folders)


def by_stem(tree: Tree, folder: str | None) -> list[tuple[str, Entry]]:
    """The images below a folder, keyed by their path in it without the suffix."""
    start = len(folder) + 1 if folder else 0
    return [(entry.without_suffix[start:], entry) for entry in tree.files(IMAGE_SUFFIXES, folder)]


def without_side(key: str) -> str:
    return _SIDE_WORDS.sub("", key.lower())


def pair_up(
    images: Keyed,
    masks: Keyed,
    split: str | None,
    found: Findings,
    group_of: Callable[[Entry], str] = lambda image: image_group(image.name),
) -> Iterator[Item]:
    """Exact keys first; what is left may differ in letter case or a word such as `_mask`."""
    images, masks = list(images), list(masks)
    if not masks and "test" in (split, found.given_split):
        for _, image in images:
            yield Item(image.name, group_of(image), (image.file,), split=split, labelled=False)
        return
    exact = {key for key, _ in images} & {key for key, _ in masks}
    sides: dict[tuple[bool, str], tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
    for side, entries in enumerate((images, masks)):
        for key, entry in entries:
            name = key if key in exact else without_side(key)
            sides[key in exact, name][side].append(entry)
    for pictures, labels in sides.values():
        if len(pictures) == len(labels) == 1:
            (image,), (mask,) = pictures, labels
            yield Item(image.name, group_of(image), (image.file,), (mask.file,), split=split)
        elif pictures and labels:
            names = ", ".join(entry.name for entry in pictures + labels)
            remedy = "keep one of each" if pictures[1:] else "merge the masks, or keep one"
            found.reject(pictures[0].file.path, f"cannot be paired: {names} share a name; {remedy}")
        else:
            for entry in pictures or labels:
                lacks = "mask" if pictures else "image"
                found.reject(
                    entry.file.path, f"has no {lacks} of the same name; add it or remove this"
                )
