"""FlyingChairs, and any two frames beside a flow file of the same name."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.flow import NO_TRUTH, require_pairs
from tfx_vision.layouts.frame_names import last_number
from tfx_vision.layouts.text import read_names
from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.layouts.wrappers import find_at_root
from tfx_vision.media.images import IMAGE_SUFFIXES
from tfx_vision.schemas.tasks.flow import FlowOptions

_FLOW = re.compile(r"(.*?)_?flow(_gt)?", re.IGNORECASE)
_FRAME = re.compile(r"(.*?)_?(img|frame)\d", re.IGNORECASE)
_SPLITS = {"1": "train", "2": "eval"}


def _flows(tree: Tree) -> Iterator[tuple[str, Entry]]:
    for entry in tree.files((".flo", ".png")):
        if match := _FLOW.fullmatch(entry.without_suffix):
            yield match[1], entry


def scan(tree: Tree, options: FlowOptions, found: Findings) -> Iterator[Item]:
    require_pairs(options, "chairs")
    frames = defaultdict(list)
    for entry in tree.files(IMAGE_SUFFIXES):
        if match := _FRAME.fullmatch(entry.without_suffix):
            frames[match[1]].append(entry)
    listing = find_at_root(tree, "FlyingChairs_train_val.txt")
    flags = dict(enumerate(read_names(listing.file), 1)) if listing else {}
    if not listing and tree.root.lower().endswith("flyingchairs_release/data"):
        found.notes.append(
            "FlyingChairs' own splits need a folder that holds FlyingChairs_train_val.txt as INPUT."
        )
    for key, flow in _flows(tree):
        pair = frames.pop(key, [])
        split = _SPLITS.get(flags.get(last_number(flow) or 0, ""))
        if len(pair) != 2:
            found.reject(flow.file.path, f"has {len(pair)} frames of its name, not 2; restore them")
        elif listing and not split:
            found.reject(
                flow.file.path, f"has no 1 or 2 on its line of {listing.name}; restore that"
            )
        else:
            yield Item(
                pair[0].name, key or ".", (pair[0].file, pair[1].file), (flow.file,), split=split
            )
    found.counts[NO_TRUTH] += sum(map(len, frames.values()))


LAYOUT = Layout(
    "chairs",
    "00001_img1.ppm, 00001_img2.ppm and 00001_flow.flo",
    lambda tree: any(_flows(tree)),
    scan,
)
