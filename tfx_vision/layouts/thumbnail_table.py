"""The `path;dims;box` file of thumbnail crops."""

import math
import re
from collections.abc import Iterator

from tfx_vision.errors import BadItem
from tfx_vision.layouts import tables
from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.image_rows import ImageRows
from tfx_vision.layouts.split_column import split_in_cell
from tfx_vision.layouts.text import read_lines
from tfx_vision.layouts.tree import Tree
from tfx_vision.schemas.tasks.thumbnails import ThumbnailOptions

_NUMBER = re.compile(r"-?(?:\d+\.?\d*(?:e[+-]?\d+)?|\.\d+)|nan|inf", re.IGNORECASE)
# Spreadsheets save the same three columns with tabs or commas.
_ROW = re.compile(r'"([^"]*)"\s*[;\t,|](.*)|([^;\t|]*)[;\t|](.*)|([^,]*),(.*)')
# A lone `x` between two words means times.
_EDGE = re.compile(r"(?<![a-z])(?:([xy])(?=_?(?:\d|min|max)|\s*[,;\t])|(left|top|right|bottom))")
_AXES = {"left": "x", "top": "y", "right": "x", "bottom": "y"}
_SIDES = ("height", "width", "h", "w")


def _numbers(text: str) -> list[int]:
    values = [float(number) for number in _NUMBER.findall(text.replace("\N{MINUS SIGN}", "-"))]
    if len(values) != 6:
        raise BadItem(
            f"has {len(values)} numbers, not 6; write path;(height, width);[x1, y1, x2, y2]"
        )
    if not all(abs(value) < 2**31 - 1 for value in values):
        raise BadItem(
            "has a number that is not finite or is out of range; correct or remove the row"
        )
    if max(values[2:]) <= 1 and any(value % 1 for value in values[2:]):
        raise BadItem("has a box in fractions of its image; give it in pixels")
    return [math.floor(value + 0.5) for value in values]


def _first_cell(text: str) -> list[str]:
    """And the rest of the row."""
    match = _ROW.fullmatch(text)
    return [part.strip() for part in match.groups() if part is not None] if match else [text, ""]


def _split(rest: str, options: ThumbnailOptions) -> str | None:
    """From a further cell, wherever it stands."""
    split = next(filter(None, map(split_in_cell, re.split(r'\s*[;,\t|"]\s*', rest))), None)
    if options.split_column and not split:
        raise BadItem("names no split; end the row in train, eval or test")
    return split


def _require_order(header: str, options: ThumbnailOptions, path: str) -> None:
    header = header.lower()
    axes = "".join(_AXES.get(word, word) for word in map("".join, _EDGE.findall(header)))
    if len(axes) > 1 and axes != "xyxy":
        raise BadItem(f"has the header {header!r}; give each box as x1, y1, x2, y2", path)
    sides = "".join(word[0] for word in re.findall(r"[a-z]+", header) if word in _SIDES)
    if sides == options.dims_order[::-1]:
        raise BadItem(f"has the header {header!r}; add --dims-order {sides} to follow it", path)


def scan(tree: Tree, options: ThumbnailOptions, found: Findings) -> Iterator[Item]:
    """Each row of `Item.data` is ((height, width), (y1, x1, y2, x2))."""
    file = tables.table_file(tree)
    rows = ImageRows(tree, options, found)
    started = False
    for line, text in read_lines(file):
        path, rest = _first_cell(text)
        if path.isdecimal() and tables.names_image(_first_cell(rest)[0]):
            path, rest = _first_cell(rest)  # After pandas' index.
        started = started or tables.names_image(path) or len(_NUMBER.findall(rest)) == 6
        if not started:
            if rest:
                _require_order(text, options, file.path)
            found.counts["title or header rows skipped"] += 1
            continue
        try:
            first, second, x1, y1, x2, y2 = _numbers(rest)
            if min(first, second) < 1:
                raise BadItem("has a thumbnail dimension below 1; correct or remove the row")
            if x2 <= x1 or y2 <= y1:
                raise BadItem(
                    "has a box that is reversed or has no area; correct or remove the row"
                )
            dims = (first, second) if options.dims_order == "hw" else (second, first)
            rows.add(line, path, (dims, (y1, x1, y2, x2)), split=_split(rest, options))
        except BadItem as error:
            found.reject(file.path, str(error), line)
    return rows.items()


LAYOUT = Layout("csv", "a file of path;dims;box rows", tables.is_table, scan)
