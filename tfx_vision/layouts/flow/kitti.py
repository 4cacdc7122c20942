"""KITTI flow, 2012 and 2015."""

from collections.abc import Iterator

from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.flow import NO_TRUTH, require_pairs
from tfx_vision.layouts.tree import Tree
from tfx_vision.schemas.options import known_split
from tfx_vision.schemas.tasks.flow import FlowOptions


def _frames_folder(tree: Tree, base: str) -> str | None:
    return (
        tree.folder(base, "image_2")
        or tree.folder(base, "colored_0")
        or tree.folder(base, "image_0")
    )


def _flow_folder(tree: Tree, base: str) -> str | None:
    return tree.folder(base, "flow_occ") or tree.folder(base, "flow_noc")


def scan(tree: Tree, options: FlowOptions, found: Findings) -> Iterator[Item]:
    require_pairs(options, "kitti")
    for base in ("training", "validation", "testing", ""):
        frames = {
            entry.stem: entry for entry in tree.children(_frames_folder(tree, base), (".png",))
        }
        for flow in tree.children(_flow_folder(tree, base), (".png",)):
            scene = flow.stem.rpartition("_")[0]
            first, second = frames.pop(f"{scene}_10", None), frames.pop(f"{scene}_11", None)
            if first and second:
                files, split = (first.file, second.file), known_split(base)
                yield Item(first.name, scene, files, (flow.file,), split=split)
            else:
                found.reject(
                    flow.file.path, f"lacks {scene}_10.png or {scene}_11.png; restore them"
                )
        found.counts[NO_TRUTH] += len(frames)


LAYOUT = Layout(
    "kitti",
    "training/image_2 beside training/flow_occ",
    lambda tree: any(_flow_folder(tree, base) for base in ("training", "")),
    scan,
)
