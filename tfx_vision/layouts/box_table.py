"""A CSV with a row per box, under the headers that labelling tools export."""

import functools
import itertools
import math
from collections.abc import Iterator

from tfx_vision.errors import BadItem, UsageError
from tfx_vision.layouts import tables
from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.image_rows import ImageRows
from tfx_vision.layouts.tables import Columns, Table
from tfx_vision.layouts.tree import Tree
from tfx_vision.schemas.tasks.boxes import BoxOptions

_LEFT = ("xmin", "x1", "left", "xtl", "bboxxmin", "bboxx1", "bboxleft", "upperleftcornerx")
_TOP = ("ymin", "y1", "top", "ytl", "bboxymin", "bboxy1", "bboxtop", "upperleftcornery")
_HEADERS = {
    "path": tables.PATH_HEADERS,
    "label": tables.LABEL_HEADERS,
    "xmin": _LEFT,
    "ymin": _TOP,
    "xmax": ("xmax", "x2", "right", "xbr", "bboxxmax", "bboxx2", "lowerrightcornerx"),
    "ymax": ("ymax", "y2", "bottom", "ybr", "bboxymax", "bboxy2", "lowerrightcornery"),
    "x": ("bboxx", "x", *_LEFT),
    "y": ("bboxy", "y", *_TOP),
    "cx": ("cx", "xc", "xcenter", "centerx", "xcentre", "centrex"),
    "cy": ("cy", "yc", "ycenter", "centery", "ycentre", "centrey"),
    "w": ("bboxwidth", "bboxw", "boxwidth", "boxw", "w", "width"),
    "h": ("bboxheight", "bboxh", "boxheight", "boxh", "h", "height"),
    "image_width": ("imagewidth", "imgwidth", "width"),
    "image_height": ("imageheight", "imgheight", "height"),
}
_CORNERS, _CENTRE, _ORIGIN = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("cx", "cy", "w", "h"),
    ("x", "y", "w", "h"),
)
_QUADRILATERAL = (*_CORNERS, "x3", "y3", "x4", "y4")
_FORMS = (_QUADRILATERAL, _CORNERS, _CENTRE, _ORIGIN)
_ONLY_CLASS = "object"
# What a row without a box may give as its class, if no box has that class.
_NO_OBJECT = ("", "0", "background", "empty", "negative", "nofinding", "none", "noobject", "normal")
# A fraction may overshoot its image a little; a box in pixels reaches further than this.
_LARGEST_FRACTION = 2
_PROBED_ROWS = 1000
# How far rounding may take a box that ends at its image's edge.
_SLACK = 0.01
_REMEDY = (
    "Each coordinate needs a column. Name them, as in --columns path=file,label=kind,xmin=l,ymin=t,"
    "xmax=r,ymax=b; or without a header, number them: --columns path=1,xmin=2,..."
)

Corners = tuple[float, float, float, float]


def _numbered_points(header: list[str], given: dict[str, str]) -> dict[str, tuple[str, ...]]:
    """Two corners, counted from 0 or 1, or the four of a turned box."""
    names = [axis + n for n in "01234" if {"x" + n, "y" + n} <= set(header) for axis in "xy"]
    is_named = "xmin" in header or given.keys() - {"path", "label"}
    if is_named or len(names) not in (len(_CORNERS), len(_QUADRILATERAL)):
        return {}
    if len(names) == len(_QUADRILATERAL) and {"x", "bboxx", *_HEADERS["cx"]} & set(header):
        return {"xmax": ()}  # They are keypoints beside a box in another form.
    return {role: (name,) for role, name in zip(_QUADRILATERAL, names, strict=False)}


def _by_header(given: dict[str, str], header: list[str]) -> Columns | None:
    wanted = _HEADERS | _numbered_points(header, given)
    wanted |= {role: (tables.plain(name),) for role, name in given.items()}
    found = {role: tables.column(header, names) for role, names in wanted.items()}
    if any(found[role] is None for role in ("path", *given)):
        return None
    for form in _FORMS:
        if set(given) <= {"path", "label", *form} and all(
            found.get(role) is not None for role in form
        ):
            columns: Columns = {}
            for role in ("path", *form, "label", "image_width", "image_height"):
                if (index := found[role]) is not None and index not in columns.values():
                    columns[role] = index
            return columns
    return None


def _by_shape(given: dict[str, str], cells: list[str]) -> Columns | None:
    if given and all(name.isdecimal() and 0 < int(name) < 10_000 for name in given.values()):
        columns = {role: int(name) - 1 for role, name in given.items()}
        if "path" not in columns or not any(set(form) <= set(columns) for form in _FORMS):
            raise UsageError("--columns by number needs path and all four coordinates")
        return columns if tables.names_image("".join(cells[columns["path"] :][:1])) else None
    # keras-retinanet's file, the one in common use without a header.
    if (
        not given
        and len(cells) == 6
        and tables.names_image(cells[0])
        and cells[5].strip(".0123456789")
    ):
        return {role: index for index, role in enumerate(("path", *_CORNERS, "label"))}
    return None


def _corners(table: Table, form: tuple[str, ...], cells: list[str]) -> Corners:
    """As y1, x1, y2, x2."""
    values = [table.number(cells[table.columns[role]]) for role in form]
    if not math.isfinite(sum(values)):
        raise BadItem("has a coordinate that is not a finite number; correct or remove the row")
    if form is _QUADRILATERAL:
        form, values = _CORNERS, [edge(values[axis::2]) for edge in (min, max) for axis in (0, 1)]
    x, y, third, fourth = values
    # Label Studio gives percentages of its `original_width` and height.
    if form is _ORIGIN and "originalwidth" in table.header and "rectanglelabels" in table.header:
        x, y, third, fourth = (value / 100 for value in (x, y, third, fourth))
    if form is _CENTRE:
        x, y = x - third / 2, y - fourth / 2
    right, bottom = (third, fourth) if form is _CORNERS else (x + third, y + fourth)
    if right <= x or bottom <= y:
        fault = "is reversed" if right < x or bottom < y else "has no area"
        raise BadItem(
            f"the box ({x:g}, {y:g}) to ({right:g}, {bottom:g}) {fault}; correct or remove the row"
        )
    return y, x, bottom, right


def _stated_size(table: Table, cells: list[str], box: Corners) -> tuple[float, float] | None:
    places = [table.columns.get(role) for role in ("image_height", "image_width")]
    texts = [cells[place] for place in places if place is not None and cells[place]]
    if len(texts) < 2:
        return None
    height, width = map(table.number, texts)
    # Beside corners, some tools mean the box's own size by width and height.
    of_box = abs(height - box[2] + box[0]) <= 1 and abs(width - box[3] + box[1]) <= 1
    return None if of_box or min(height, width) <= 0 else (height, width)


def _parse(table: Table, found: Findings) -> Iterator[tuple[int, list[str], Corners | None]]:
    form = next(form for form in _FORMS if set(form) <= set(table.columns))
    places = [table.columns[role] for role in form]
    for line, cells in table.rows(found):
        try:
            has_box = any(tables.has_value(cells[place]) for place in places)
            yield line, cells, _corners(table, form, cells) if has_box else None
        except BadItem as error:
            found.reject(table.path, str(error), line)


def _uses_fractions(table: Table) -> bool:
    """Most of the first rows decide, so that one stray row cannot rescale the others."""
    balance = 0
    for _, _, box in _parse(table, Findings()):
        if box:
            balance += 1 if max(box) < _LARGEST_FRACTION else -1
        if abs(balance) > _PROBED_ROWS:
            break
    return balance > 0


def _refuse_unnamed_centres(table: Table) -> None:
    """YOLO's x and y are the centre. As corners, such boxes stick out by up to half their size."""
    if "x" not in table.columns or table.header[table.columns["x"]] != "x":
        return
    rows = itertools.islice(_parse(table, Findings()), _PROBED_ROWS)
    boxes = [box for _, _, box in rows if box]
    as_corners = sum(max(y2, x2) > 1 + _SLACK for _, _, y2, x2 in boxes)
    as_centres = sum(
        min(3 * y1 - y2, 3 * x1 - x2) / 2 < -_SLACK or max(y1 + y2, x1 + x2) / 2 > 1 + _SLACK
        for y1, x1, y2, x2 in boxes
    )
    if as_corners > 10 * as_centres + 2:
        raise UsageError(
            f"In {table.path}, {as_corners} of {len(boxes)} boxes leave their image if x and y are "
            f"a corner, and {as_centres} if they are the centre. Add --columns cx=x,cy=y for the "
            "centre, or --columns x=x,y=y for the corner."
        )


def scan(tree: Tree, options: BoxOptions, found: Findings) -> Iterator[Item]:
    """Each row of `Item.data` is None, or (label, corners, are they fractions, stated size)."""
    given = {str(role): name for role, name in (options.columns or {}).items()}
    by_header, by_shape = functools.partial(_by_header, given), functools.partial(_by_shape, given)
    table = Table(tables.table_file(tree), by_header, by_shape, _REMEDY)
    rows = ImageRows(tree, options, found, table)
    fractions = options.box_units == "fraction" if options.box_units else _uses_fractions(table)
    if fractions and "x" not in given:
        _refuse_unnamed_centres(table)
    path, label_place = table.columns["path"], table.columns.get("label")
    unused = [name for i, name in enumerate(table.header) if i not in table.columns.values()]
    if label_place is None and unused:
        found.notes.append(
            f"No column is named as a class, so every box is an {_ONLY_CLASS}. If one of "
            f"{', '.join(unused)} holds the classes, add --columns label=NAME."
        )
    boxless = []
    for line, cells, box in _parse(table, found):
        if label_place is None:
            label = _ONLY_CLASS if box else ""
        else:
            label = tables.class_name(cells[label_place], bool(options.classes))
        if box is None:
            boxless.append((line, cells, label))
            continue
        try:
            if not label:
                raise BadItem("has a box but no class; fill it in, or list its name in --classes")
            if (
                not options.box_units
                and fractions != (max(box) < _LARGEST_FRACTION)
                and min(box[2:]) > 0
            ):
                usual = "fractions" if fractions else "pixels"
                raise BadItem(f"is not in {usual} as most rows are; correct it, or set --box-units")
            stated = None if fractions else _stated_size(table, cells, box)
            rows.add(line, cells[path], (label, box, fractions, stated), cells)
            found.classes_seen.add(label)
        except BadItem as error:
            found.reject(table.path, str(error), line)
    for line, cells, label in boxless:
        try:
            if tables.plain(label) not in _NO_OBJECT or label in found.classes_seen:
                raise BadItem("has a class but no box; fill in the box, or leave both empty")
            rows.add(line, cells[path], None, cells)
        except BadItem as error:
            found.reject(table.path, str(error), line)
    return rows.items(lambda item: [row[0] for row in item.data if row])


LAYOUT = Layout(
    "csv",
    "a CSV file with a row per box; give those of other splits with --eval-input and --test-input",
    tables.is_table,
    scan,
)
