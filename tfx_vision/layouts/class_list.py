"""Class names in id order: one on each line, or as labelling tools export them."""

import re
from collections import Counter

from tfx_vision.errors import BadItem
from tfx_vision.layouts.text import read_names
from tfx_vision.storage import File

_CVAT_HEADER, _LABELME_VOID = "# label:", "__ignore__"
_NUMBERED = re.compile(r"(\d+)\s*[,;\t:]\s*([^\d\s].*)")
# A run of tabs must match in one way only, or a long row takes exponential time.
_ENDS_IN_NUMBER = re.compile(r"[^\d\s,;]((\s*[,;]|[^\S\t]*\t)\s*\d+)+$")


def read_classes(file: File, first_id: int) -> list[str]:
    names = read_names(file)
    if names[:1] == [_LABELME_VOID]:
        del names[0]
    elif names and names[0].startswith(_CVAT_HEADER):
        names = [line.partition(":")[0] for line in names[1:]]
    elif len(names) > 1 and all(map(_NUMBERED.fullmatch, names[1:])):
        # A first line without a number is the header.
        rows = list(filter(None, map(_NUMBERED.fullmatch, names)))
        if [int(row[1]) for row in rows] != list(range(first_id, first_id + len(rows))):
            raise BadItem(
                f"does not number its classes {first_id}, {first_id + 1} and so on, as this task "
                "does; renumber them, or list only the names",
                file.path,
            )
        names = [row[2] for row in rows]
    else:
        names = [name for name in names if not name.startswith("# ")]
        if len(names) > 1 and all(map(_ENDS_IN_NUMBER.search, names[1:])):
            raise BadItem("is a table; list only the names, one on each line, by id", file.path)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BadItem(f"lists {repeated[0]!r} more than once; keep one line for it", file.path)
    return names
