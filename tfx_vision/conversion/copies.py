"""Byte-identical copies of training sources in other splits."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import msgspec
import xxhash

from tfx_vision import storage
from tfx_vision.conversion.converter import blaming
from tfx_vision.conversion.lanes import Meter, Piece
from tfx_vision.conversion.splits import Assignment
from tfx_vision.conversion.workspace import Workspace
from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Item

_ITEMS_PER_PIECE = 512
_LISTED = 5

Spread = Callable[[Callable[[Workspace, bytes, Meter], None], Sequence[Piece], str], None]


def _sizes(item: Item) -> tuple[int, ...]:
    return tuple(file.size for file in item.files)


def hash_sources(workspace: Workspace, payload: bytes, meter: Meter) -> None:
    """Runs on a worker."""
    name, sources = msgspec.msgpack.decode(payload)
    digests = {}
    for item_id, paths in sources:
        digest = xxhash.xxh3_128()
        # Conversion rejects, by name, a file that cannot be opened.
        with contextlib.suppress(BadItem), blaming(paths[0]):
            for path in paths:
                with storage.open_read(path) as stream:
                    while block := stream.read(1 << 22):
                        digest.update(block)
            digests[item_id] = digest.hexdigest()
    storage.write_bytes(workspace.scratch(name), msgspec.msgpack.encode(digests))


def _digests(items: Sequence[Item], workspace: Workspace, spread: Spread) -> dict[str, str]:
    pieces, names = [], []
    for start in range(0, len(items), _ITEMS_PER_PIECE):
        batch = items[start : start + _ITEMS_PER_PIECE]
        names.append(f"digests-{start}")
        sources = [(item.id, [file.path for file in item.files]) for item in batch]
        pieces.append(
            Piece(msgspec.msgpack.encode((names[-1], sources)), sum(item.size for item in batch))
        )
    spread(hash_sources, pieces, "Comparing")
    digests: dict[str, str] = {}
    for name in names:
        digests |= msgspec.msgpack.decode(workspace.read_result(name))
    return digests


def drop_copies(assignment: Assignment, workspace: Workspace, spread: Spread) -> dict[str, int]:
    """Drops copies from the splits that we drew, reports the rest, and returns their counts."""
    training = assignment.items.get("train", [])
    others = [
        item for split, items in assignment.items.items() if split != "train" for item in items
    ]
    # Only sources of equal size can be equal, so most files are never opened here.
    shared = set(map(_sizes, training)) & set(map(_sizes, others))
    suspects = [
        item for item in training + others if sum(sizes := _sizes(item)) and sizes in shared
    ]
    if not suspects:
        return {}
    digests = _digests(suspects, workspace, spread)
    originals = {digests[item.id]: item.id for item in reversed(training) if item.id in digests}
    copies = defaultdict(list)
    for split in sorted(assignment.items.keys() - {"train"}):
        kept = []
        for item in assignment.items[split]:
            original = originals.get(digests.get(item.id, ""))
            drawn = assignment.drawn.get(item.group) == split
            if original:
                fate = "dropped from" if drawn else "kept in the given"
                copies[f"copies of training sources {fate} {split}"].append((item.id, original))
            if not (original and drawn):
                kept.append(item)
        assignment.items[split] = kept
    assignment.notes += [f"{what.capitalize()}: {_listed(pairs)}" for what, pairs in copies.items()]
    return {what: len(pairs) for what, pairs in copies.items()}


def _listed(pairs: Iterable[tuple[str, str]]) -> str:
    texts = [f"{copy} (same as {original})" for copy, original in pairs]
    return ", ".join(texts[:_LISTED]) + (
        f" and {len(texts) - _LISTED} more" if texts[_LISTED:] else ""
    )
