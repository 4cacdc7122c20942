"""The folders that an archive wraps around a dataset."""

import itertools
from collections.abc import Iterator

from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.media.images import IMAGE_SUFFIXES
from tfx_vision.media.video import VIDEO_SUFFIXES

_MEDIA = IMAGE_SUFFIXES | VIDEO_SUFFIXES


def find_at_root(tree: Tree, name: str) -> Entry | None:
    return next(filter(None, (root.find(name) for root in possible_roots(tree))), None)


def possible_roots(tree: Tree) -> Iterator[Tree]:
    """INPUT, and then each folder within it that holds all of its pictures and videos."""
    yield tree
    while not (tree.file or tree.children("", _MEDIA)):
        filled = (folder for folder in tree.folders() if any(tree.files(_MEDIA, folder)))
        if len(first := list(itertools.islice(filled, 2))) != 1:
            return
        yield (tree := tree.inside(first[0]))
