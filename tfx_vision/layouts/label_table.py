"""A `path,label` CSV."""

import contextlib
import re
from collections import Counter
from collections.abc import Collection, Iterator

from tfx_vision.errors import BadItem
from tfx_vision.layouts import tables
from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.image_rows import ImageRows
from tfx_vision.layouts.label_column import settle_label_column
from tfx_vision.layouts.tables import Columns, Table
from tfx_vision.layouts.tree import Tree
from tfx_vision.media.images import IMAGE_SUFFIXES
from tfx_vision.schemas.options import known_split
from tfx_vision.schemas.tasks.classification import ClassificationOptions

_TOO_MANY_FOR_ONE_EACH = 10
# Where only a test split has it.
_UNLABELLED = "-1"
_LISTED_CLASS = re.compile(r"[^\s|;,+\[\]'\"]+")
# A large set of classes has a few such as `fire truck` beside `fire` and `truck`.
_LEAST_SHARE_OF_LISTS = 0.2


def _by_header(header: list[str]) -> Columns | None:
    path = tables.column(header, tables.PATH_HEADERS)
    label = tables.column(header, tables.LABEL_HEADERS)
    return None if path is None or label is None else {"path": path, "label": label}


def _by_shape(cells: list[str]) -> Columns | None:
    # AutoML's rows start with their split.
    start = int(len(cells) == 3 and bool(known_split(cells[0])))
    images = [tables.names_image(cell) for cell in cells[start:]]
    if len(images) != 2 or images[0] == images[1]:
        return None
    return {"path": start + images.index(True), "label": start + images.index(False)}


def scan(tree: Tree, options: ClassificationOptions, found: Findings) -> Iterator[Item]:
    """`Item.data` is the class name."""
    table = Table(tables.table_file(tree), _by_header, _by_shape, "Head the columns path and label")
    settle_label_column(table, found)
    rows, confidence = ImageRows(tree, options, found, table), table.place_of(["confidence"])
    for line, cells in table.rows(found):
        # In Open Images, such a row says that the class is absent.
        if confidence is not None and tables.class_name(cells[confidence], False) == "0":
            found.counts["rows with a confidence of 0 left out"] += 1
            continue
        try:
            label = tables.class_name(cells[table.columns["label"]], bool(options.classes))
            rows.add(line, cells[table.columns["path"]], label, cells)
        except BadItem as error:
            found.reject(table.path, str(error), line)
    images = Counter[str]()
    items = list(rows.items(lambda item: item.data))
    if not (tree.file or options.image_root):
        unnamed = {entry.name for entry in tree.files(IMAGE_SUFFIXES)} - {i.id for i in items}
        found.counts["pictures in no row left out, which --layout folders reads"] += len(unnamed)
    for item in items:
        item.split = found.given_split or item.split
    is_class = _UNLABELLED in found.classes_seen or any(
        _UNLABELLED in item.data and item.split != "test" for item in items
    )
    for item in items:
        label, *others = sorted(set(item.data))
        label = "" if label == _UNLABELLED and not is_class else label
        if others:
            reason = f"{item.id} has the labels {[label, *others]}; keep one row for it"
            found.reject(table.path, reason, item.lines[-1])
        elif not label and item.split != "test":
            reason = f"{item.id} has no label; fill it in, or list its name in --classes"
            found.reject(table.path, reason, item.lines[0])
        else:
            item.data, item.labelled = label or None, bool(label)
            images.update([label] if label else [])
            yield item
    if not (options.classes or found.classes_seen.issuperset(images)):
        _require_classes(images, table.path)
    found.classes_seen.update(images)


def _require_classes(images: Counter[str], path: str) -> None:
    """Refuses a column of names, and one whose cells list several classes."""
    otherwise = "or, if these are the classes, list them in --classes"
    if images.total() == len(images) >= _TOO_MANY_FOR_ONE_EACH:
        raise BadItem(
            f"gives each image a class of its own, such as {min(images)!r}. Head the column of "
            f"classes `label`; {otherwise}",
            path,
        )
    if lists := _lists_among(images):
        raise BadItem(
            f"gives some images several classes, such as {min(lists)!r}, and this task takes one. "
            f"Keep one for each image; {otherwise}",
            path,
        )


def _lists_among(names: Collection[str]) -> list[str]:
    """Names made of other names, or many of all lengths that share a few words."""
    words = {name: _LISTED_CLASS.findall(name) for name in names}
    alone = {each[0] for each in words.values() if len(each) == 1}
    several = [name for name, each in words.items() if len(each) > 1]
    lengths, vocabulary = set(map(len, words.values())), set().union(*words.values())
    if len(lengths) > 2 and len(names) > 2 * len(vocabulary):
        return several
    lists = [name for name in several if alone.issuperset(words[name])]
    return lists if len(lists) >= _LEAST_SHARE_OF_LISTS * len(names) else []


def detect(tree: Tree) -> bool:
    """In a folder, a table that is not of this kind may be anything."""
    if tree.file:
        return not tables.names_image(tree.file.name)
    with contextlib.suppress(BadItem):
        file = tables.find_table(tree)
        return file is not None and bool(Table(file, _by_header, lambda _: None, ""))
    return False


# A table further down, among class folders, may hold anything.
LAYOUT = Layout("csv", "a CSV file of path,label rows", detect, scan, may_be_wrapped=False)
