"""Patients and subjects that paths name outright, as in `ill/patient_7/series_12/0.png`."""

import re
from collections import defaultdict
from collections.abc import Sequence

from tfx_vision.layouts.base import Findings, Item
from tfx_vision.schemas.options import Options

# BIDS writes `sub-07`.
_OWNER = re.compile(
    r"(?<![a-z])(patient|subject|participant|case|sub(?=-))(?:[-_ ]?id)?[-_ ]?(\d+)"
)


def group_by_named_owner(items: Sequence[Item], options: Options, found: Findings) -> None:
    """It only joins groups, so whatever else stays together still does."""
    by_group, by_class = defaultdict(set), defaultdict(set)
    for item in items:
        # A dataset's own splits may each count their patients from 1.
        is_drawn = options.splits or item.split in (None, "train")
        if is_drawn and (named := _OWNER.search(item.id.lower())):
            owner = f"{named[1]} {int(named[2])}"
            by_group[item.group].add(owner)
            by_class[item.data if isinstance(item.data, str) else None].add(owner)
    # A single owner could not be split. In face recognition, each class is one person.
    if all(len(owners) == 1 for owners in by_class.values()):
        return
    joined = {group: owners.pop() for group, owners in by_group.items() if len(owners) == 1}
    for item in items:
        item.group = joined.get(item.group, item.group)
    if len(set(joined.values())) < len(joined):
        found.notes.append(
            f"All that is named for {min(joined.values())} stays in one split, and so for the "
            "others; --group-by says otherwise."
        )
