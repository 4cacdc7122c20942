"""Splits, drawn by group with a stable hash, so that adding data moves nothing."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import xxhash

from tfx_vision.conversion.planning import Plan
from tfx_vision.errors import UsageError
from tfx_vision.layouts.base import Item
from tfx_vision.schemas.options import known_split

_USUAL_WEIGHTS = {"train": 9.0, "eval": 1.0}


@dataclass
class Assignment:
    items: dict[str, list[Item]] = field(default_factory=lambda: defaultdict(list))
    drawn: dict[str, str] = field(default_factory=dict)
    """The split of each group that we placed, rather than the dataset or the user."""
    moved: dict[str, str] = field(default_factory=dict)
    """Groups that the hash put elsewhere, moved to fill a split that would be empty."""
    notes: list[str] = field(default_factory=list)


def draw(groups: Sequence[str], weights: Mapping[str, float]) -> dict[str, str]:
    names = sorted(weights, key=lambda name: (name != "train", name))
    edges = list(itertools.accumulate(weights[name] for name in names))
    total = edges.pop()
    return {
        group: names[bisect.bisect(edges, xxhash.xxh3_64_intdigest(group.encode()) / 2**64 * total)]
        for group in groups
    }


def assign_splits(
    plan: Plan,
    earlier_moves: Mapping[str, str],
    barren: Collection[str] = (),
    twinned: Collection[str] = (),
) -> Assignment:
    """`earlier_moves` stay where they went.

    `barren` groups are known to give no records, and `twinned` ones give them only in train.
    """
    weights, pool, kept = _what_to_draw(plan)
    result = Assignment()
    # Items are in order, and so mostly are their groups; a set would shuffle them.
    groups = sorted(dict.fromkeys(item.group for item in pool))
    result.drawn = draw(groups, weights)
    for group, split in earlier_moves.items():
        if group in result.drawn and split in weights and result.drawn[group] != split:
            result.drawn[group] = result.moved[group] = split
    _fill_empty(result, [group for group in groups if group not in barren], weights, twinned)

    for item in kept:
        result.items[item.split or "train"].append(item)
    for item in pool:
        result.items[result.drawn[item.group]].append(item)
    _note_shared_groups(result)
    return result


def _what_to_draw(plan: Plan) -> tuple[dict[str, float], list[Item], list[Item]]:
    fixed = {known_split(name) or name for name in plan.fixed_splits}
    if plan.options.splits:
        weights = {known_split(name) or name: share for name, share in plan.options.splits.items()}
        if twice := sorted((fixed - {"train"}) & set(weights)):
            raise UsageError(f"{twice[0]} has an input of its own; leave it out of --splits")
        keeps = [
            item.split in fixed - {"train"} or (item.split == "test" and not item.labelled)
            for item in plan.items
        ]
    else:
        has_eval = any(item.split == "eval" for item in plan.items)
        weights = _USUAL_WEIGHTS
        keeps = [has_eval or item.split not in (None, "train") for item in plan.items]
    pool = [item for item, keep in zip(plan.items, keeps, strict=True) if not keep]
    return weights, pool, list(itertools.compress(plan.items, keeps))


def _fill_empty(
    result: Assignment, groups: list[str], weights: Mapping[str, float], twinned: Collection[str]
) -> None:
    members: dict[str, list[str]] = {split: [] for split in weights}
    for group in groups:
        members[result.drawn[group]].append(group)
    for split in sorted(weights, key=lambda name: (name != "train", name)):
        if members[split] or not groups:
            continue
        donor = max(members.values(), key=len)
        if len(donor) < 2 and split != "train":
            result.notes.append(
                f"There is no {split} split: {len(groups)} group{'s' * (len(groups) > 1)} cannot "
                f"fill {len(weights)} splits, and a group is never divided."
            )
            continue
        # The first by name, since sources that arrive later tend to sort later.
        mover = next((group for group in donor if split == "train" or group not in twinned), None)
        if mover is None:
            result.notes.append(f"There is no {split} split: every source has a copy in train.")
            continue
        donor.remove(mover)
        members[split].append(mover)
        result.drawn[mover] = result.moved[mover] = split
    if len(groups) == 1:
        result.moved.clear()
    for group, split in result.moved.items():
        result.notes.append(f"Moved {group} to {split}, which would otherwise have been empty.")


def _note_shared_groups(result: Assignment) -> None:
    training = {item.group for item in result.items.get("train", ())}
    for split, items in sorted(result.items.items()):
        if split != "train" and (shared := sorted(training & {item.group for item in items})):
            result.notes.append(
                f"The given train and {split} splits share {len(shared)} groups, "
                f"such as {shared[0]}; --splits draws them apart."
            )
