"""Patients and subjects that paths name outright, as in `ill/patient_7/series_12/0.png`."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from tfx_vision.layouts.base import Findings, Item
from tfx_vision.schemas.options import Options

# BIDS writes `sub-07`. A camera writes `person_2024-05-01`.
_OWNER = re.compile(
    r"(?<![a-z])(patient|subject|participant|person|sub(?=-))(?:[-_ ]?id)?[-_ ]?"
    r"(?!20\d\d[-_]\d\d[-_]\d\d)(\d+)"
)


def _owner_in(name: str) -> str | None:
    named = _OWNER.search(name.lower())
    return f"{named[1]} {int(named[2])}" if named else None


def group_by_named_owner(items: Sequence[Item], options: Options, found: Findings) -> None:
    """It only joins groups, so whatever else stays together still does."""
    # In face recognition, eval needs other pictures of the same people.
    if found.names_people or any(map(_owner_in, found.classes_seen)):
        return
    # A dataset's own splits may each count their patients from 1.
    drawn = (item for item in items if options.splits or item.split in (None, "train"))
    owned = [(item, owner) for item in drawn if (owner := _owner_in(item.id))]
    by_class, by_group = defaultdict(set), defaultdict(set)
    for item, owner in owned:
        by_class[_class_of(item)].add(owner)
    for item, owner in owned:
        # A class with one owner could otherwise end up outside training.
        if len(by_class[_class_of(item)]) > 1:
            by_group[item.group].add(owner)
    joined = {group: owners.pop() for group, owners in by_group.items() if len(owners) == 1}
    sizes = Counter(joined[item.group] for item in items if item.group in joined)
    # A number that half of all share is a year, or a count that starts anew in each folder.
    if not sizes or 2 * max(sizes.values()) >= len(items):
        return
    for item in items:
        item.group = joined.get(item.group, item.group)
    if len(sizes) < len(joined):
        found.notes.append(
            f"All that is named for one person, such as {min(sizes)}, stays in one split; "
            "--group-by gives other groups."
        )


def _class_of(item: Item) -> str | None:
    return item.data if isinstance(item.data, str) else None
