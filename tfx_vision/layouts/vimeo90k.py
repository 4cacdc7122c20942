"""Vimeo-90K triplets and septuplets, by their lists."""

from collections.abc import Iterator

from tfx_vision.errors import UsageError
from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.text import read_lines
from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.schemas.options import Options


def _lists(tree: Tree) -> list[tuple[Entry, str, int]]:
    """Each list with its split and the frames in a sequence."""
    for kind, length in (("tri", 3), ("sep", 7)):
        named = [(tree.find(f"{kind}_{split}list.txt"), split) for split in ("train", "test")]
        if lists := [(entry, split, length) for entry, split in named if entry]:
            return lists
    return []


def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    if not (lists := _lists(tree)):
        raise UsageError(f"{tree.path} has no tri_trainlist.txt or tri_testlist.txt")
    for listing, split, length in lists:
        for line, written in read_lines(listing.file):
            name = written.replace("\\", "/")
            frames = [tree.find("sequences", name, f"im{n}.png") for n in range(1, length + 1)]
            if not all(frames):
                reason = (
                    f"sequences/{name} lacks im{frames.index(None) + 1}.png; "
                    "restore it or drop the line"
                )
                found.reject(listing.file.path, reason, line)
                continue
            files = tuple(frame.file for frame in frames if frame)
            # The first number is the video that the sequences were cut from.
            yield Item(name, name.partition("/")[0], files, data=[], split=split)


LAYOUT = Layout(
    "vimeo90k",
    "tri_trainlist.txt beside sequences/00001/0001/im1.png",
    lambda tree: bool(_lists(tree)),
    scan,
)
