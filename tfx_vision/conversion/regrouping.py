"""The groups that `--group-by` gives by folder or by regular expression."""

import posixpath
import re
from collections.abc import Sequence

from tfx_vision.errors import UsageError
from tfx_vision.layouts.base import Findings, Item
from tfx_vision.layouts.tree import Tree


def regroup(items: Sequence[Item], tree: Tree, group_by: str | None, found: Findings) -> bool:
    """Returns whether it did."""
    if not group_by:
        return False
    if group_by == "folder":
        for item in items:
            # A sequence of frames is named after its folder already.
            is_folder = len(item.files) > 1 and tree.folder(item.id) is not None
            item.group = (item.id if is_folder else posixpath.dirname(item.id)) or "."
        return True
    try:
        pattern = re.compile(group_by)
    except re.error as error:
        raise UsageError(
            f"--group-by {group_by!r} is not a column or a regular expression ({error})"
        ) from None
    unmatched = []
    for item in items:
        if match := pattern.search(item.id):
            item.group = "/".join(filter(None, match.groups())) or match[0]
        else:
            unmatched.append(item.id)
    if items and len(unmatched) == len(items):
        raise UsageError(
            f"--group-by {group_by!r} is not a column, and matches no name such as {unmatched[0]!r}"
        )
    found.counts["items that --group-by does not match, kept in their usual groups"] += len(
        unmatched
    )
    return True
