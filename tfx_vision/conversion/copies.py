"""Byte-identical copies of training sources in other splits."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

import msgspec
import xxhash

from tfx_vision import storage
from tfx_vision.conversion.converter import CANNOT_BE_OPENED
from tfx_vision.conversion.lanes import Meter, Piece
from tfx_vision.conversion.splits import Assignment
from tfx_vision.conversion.workspace import Workspace
from tfx_vision.layouts.base import Item

_ITEMS_PER_PIECE = 512
_WORTH_A_BEAM_JOB = 128 << 20
_LISTED = 5

Spread = Callable[[Callable[[Workspace, bytes, Meter], None], Sequence[Piece], str], None]


def _sizes(item: Item) -> tuple[int, ...]:
    return tuple([file.size for file in item.files])


def _digest(paths: Sequence[str]) -> str | None:
    digest = xxhash.xxh3_128()
    try:
        for path in paths:
            for block in storage.read_blocks(path):
                digest.update(block)
    except CANNOT_BE_OPENED:
        return None  # Conversion rejects it by name.
    return digest.hexdigest()


def hash_sources(workspace: Workspace, payload: bytes, meter: Meter) -> None:
    """Runs on a worker."""
    name, sources = msgspec.msgpack.decode(payload)
    digests = {item_id: _digest(paths) for item_id, paths in sources}
    storage.write_bytes(workspace.scratch(name), msgspec.msgpack.encode(digests))


class Copies:
    """Only sources of equal size can be equal, so most files are never opened here."""

    def __init__(self, workspace: Workspace, spread: Spread) -> None:
        self._workspace, self._spread = workspace, spread
        self._digests: dict[str, str | None] = {}

    def _hash(self, items: Iterable[Item]) -> None:
        items = [item for item in items if item.id not in self._digests and any(_sizes(item))]
        sources = [(item.id, [file.path for file in item.files]) for item in items]
        is_small = sum(item.size for item in items) < _WORTH_A_BEAM_JOB
        if is_small and not any(storage.is_remote(paths[0]) for _, paths in sources):
            self._digests |= {item_id: _digest(paths) for item_id, paths in sources}
            return
        pieces = {}
        for start in range(0, len(items), _ITEMS_PER_PIECE):
            name, part = f"digests-{start}", slice(start, start + _ITEMS_PER_PIECE)
            size = sum(item.size for item in items[part])
            pieces[name] = Piece(msgspec.msgpack.encode((name, sources[part])), size)
        self._spread(hash_sources, list(pieces.values()), "Comparing")
        for name in pieces:
            self._digests |= msgspec.msgpack.decode(self._workspace.read_result(name))

    def drop(self, assignment: Assignment) -> dict[str, int]:
        """Drops copies from the splits that we drew, reports the rest, and returns their counts."""
        training = assignment.items.get("train", [])
        others = [
            item for split, items in assignment.items.items() if split != "train" for item in items
        ]
        sizes = list(map(_sizes, training + others))
        shared = set(sizes[: len(training)]).intersection(sizes[len(training) :])
        self._hash(itertools.compress(training + others, map(shared.__contains__, sizes)))
        originals = {self._digests.get(item.id): item.id for item in reversed(training)}
        originals.pop(None, None)
        copies = defaultdict(list)
        for split in sorted(assignment.items.keys() - {"train"}):
            kept = []
            for item in assignment.items[split]:
                original = originals.get(self._digests.get(item.id))
                drawn = assignment.drawn.get(item.group) == split
                if original:
                    fate = "dropped from" if drawn else "kept in the given"
                    copies[f"copies of training sources {fate} {split}"].append((item.id, original))
                if not (original and drawn):
                    kept.append(item)
            assignment.items[split] = kept
        assignment.notes += [f"{what.capitalize()}: {_listed(of)}" for what, of in copies.items()]
        return {what: len(pairs) for what, pairs in copies.items()}

    def twinned_groups(self, items: Sequence[Item]) -> set[str]:
        """Those whose every source is also in another group, and so cannot fill a split."""
        sizes = Counter(map(_sizes, items))
        self._hash(item for item in items if sizes[_sizes(item)] > 1)
        holders = defaultdict(set)
        for item in items:
            holders[self._digests.get(item.id) or item.id].add(item.group)
        with_own = {group for groups in holders.values() if len(groups) == 1 for group in groups}
        return {item.group for item in items} - with_own


def _listed(pairs: Iterable[tuple[str, str]]) -> str:
    texts = [f"{copy} (same as {original})" for copy, original in pairs]
    return ", ".join(texts[:_LISTED]) + (
        f" and {len(texts) - _LISTED} more" if texts[_LISTED:] else ""
    )
