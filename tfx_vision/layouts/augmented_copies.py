"""Flipped, turned or re-encoded copies that a dataset keeps beside their originals."""

import functools
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from tfx_vision.layouts.base import Findings, Item

_CHANGE = (
    r"(?:aug(?:mented)?|[hv]?flip(?:ped)?(?:[-_]?(?:lr|tb|ud|h|v))?|mirror(?:ed)?|rot(?:ated?)?"
    r"|\d+deg|blur(?:red)?|nois[ey]|bright(?:ness)?|zoom(?:ed)?|trim(?:med)?|edited|copy)"
)
_HAS_CHANGE = re.compile("aug|flip|mirror|rot|deg|blur|nois|bright|zoom|trim|edited|copy|img_e")
_LAST_MARK = re.compile(rf"(?: - |[-_ ]){_CHANGE}\d*(?:[-_]-?\d+)*$")
# An iPhone keeps its edit of IMG_0001 as IMG_E0001.
_FIRST_MARK = re.compile(rf"(?<![^/]){_CHANGE}\d*[-_ ](?=[^/]+$)|(?<=/img_)e(?=\d{{4}}$)")
_RENDERING = re.compile(r"(?<![^-/_ ])(?:aug(?:mented)?|png|tiff?|jpe?g|bmp)(?![^-/_ ])")


@functools.lru_cache(maxsize=1024)
def original_folder(folder: str) -> str:
    """The same for `PNG/images` and `TIF/images`, or `images` and `aug_images`."""
    names = _RENDERING.sub("", folder.lower()).split("/")
    return "/".join(filter(None, (name.strip("-_ ") for name in names)))


def group_with_originals(items: Sequence[Item], found: Findings) -> None:
    """Only beside the original, since `black_rot_12` and `back_flip_3` are no copies."""
    folders = {item.id.rpartition("/")[0] for item in items}
    repeats = Counter(map(original_folder, folders))
    parallel = {folder for folder in folders if repeats[original_folder(folder)] > 1}
    marked = [
        item
        for item in items
        if _HAS_CHANGE.search(item.id.lower()) or item.id.rpartition("/")[0] in parallel
    ]
    # Of twins, the one with the shortest path is the original, and keeps its group.
    by_length = sorted(items if marked else [], key=lambda item: (len(item.id), item.id))
    by_stem = {_stem(item): item for item in reversed(by_length)}
    for item in marked:
        original = by_stem[min(filter(by_stem.__contains__, _unmarked(_stem(item))), key=len)]
        if original.group != item.group:
            item.group = original.group
            found.counts["augmented copies kept with their originals"] += 1


def _unmarked(stem: str) -> Iterator[str]:
    """Itself, and what it could be a copy of, since an original may have marks too."""
    count = 1
    while count:
        yield from (stem, _FIRST_MARK.sub("", stem))
        stem, count = _LAST_MARK.subn("", stem)


def _stem(item: Item) -> str:
    folder, _, name = item.id.rpartition("/")
    return f"{original_folder(folder)}/{posixpath.splitext(name)[0].lower()}"
