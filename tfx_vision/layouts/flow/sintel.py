"""MPI Sintel. Its passes share their flow, so the scene is the group."""

from collections.abc import Iterator

from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.flow import NO_TRUTH
from tfx_vision.layouts.frame_names import frames_in, last_number
from tfx_vision.layouts.tree import Tree
from tfx_vision.schemas.tasks.flow import FlowOptions

_PASSES = ("clean", "final")


def _scenes(tree: Tree) -> Iterator[tuple[str, str]]:
    for base in ("training", "test", ""):
        for render in _PASSES:
            yield from ((base, folder) for folder in tree.folders(base, render))


def scan(tree: Tree, options: FlowOptions, found: Findings) -> Iterator[Item]:
    length = options.frames_per_clip("sintel")
    for base, folder in _scenes(tree):
        scene = folder.rpartition("/")[2]
        frames = frames_in(tree, folder)
        flows = [tree.find(base, "flow", scene, f"{frame.stem}.flo") for frame in frames]
        numbers = [last_number(frame) or 0 for frame in frames]
        used: set[int] = set()
        start = clips = 0
        while start + length <= len(frames) and clips != options.max_per_video:
            last = start + length - 1
            if not all(flows[start:last]) or numbers[last] - numbers[start] != length - 1:
                start += 1
                continue
            invalid = [
                tree.find(base, "invalid", scene, f"{f.stem}.png") for f in frames[start:last]
            ]
            yield Item(
                frames[start].name,
                scene,
                tuple(frame.file for frame in frames[start : last + 1]),
                tuple(entry.file for entry in flows[start:last] + invalid if entry),
                data=[entry is not None for entry in invalid],
            )
            used.update(range(start, last + 1))
            # Clips share a frame but no field, so that every field is used.
            start, clips = start + (options.window_stride or length - 1), clips + 1
        found.counts[NO_TRUTH] += len(frames) - len(used)


LAYOUT = Layout(
    "sintel",
    "training/clean/SCENE beside training/flow/SCENE",
    lambda tree: any(tree.folder(base, "flow") for base, _ in _scenes(tree)),
    scan,
)
