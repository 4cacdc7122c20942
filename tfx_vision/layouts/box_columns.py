"""Which columns of a table hold a box, under the headers that labelling tools export."""

import functools
from collections.abc import Mapping

from tfx_vision.errors import UsageError
from tfx_vision.layouts import tables
from tfx_vision.layouts.tables import Columns, Table
from tfx_vision.storage import File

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
CORNERS, CENTRE, ORIGIN = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("cx", "cy", "w", "h"),
    ("x", "y", "w", "h"),
)
QUADRILATERAL = (*CORNERS, "x3", "y3", "x4", "y4")
FORMS = (QUADRILATERAL, CORNERS, CENTRE, ORIGIN)
_REMEDY = (
    "Each coordinate needs a column. Name them, as in --columns path=file,label=kind,xmin=l,ymin=t,"
    "xmax=r,ymax=b; or without a header, number them: --columns path=1,xmin=2,..."
)


def open_box_table(file: File, given: Mapping[str, str]) -> Table:
    """`given` is `--columns`."""
    by_header, by_shape = functools.partial(_by_header, given), functools.partial(_by_shape, given)
    return Table(file, by_header, by_shape, _REMEDY)


def _numbered_points(header: list[str], given: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """Two corners, counted from 0 or 1, or the four of a turned box."""
    names = [axis + n for n in "01234" if {"x" + n, "y" + n} <= set(header) for axis in "xy"]
    is_named = "xmin" in header or given.keys() - {"path", "label"}
    if is_named or len(names) not in (len(CORNERS), len(QUADRILATERAL)):
        return {}
    if len(names) == len(QUADRILATERAL) and {"x", "bboxx", *_HEADERS["cx"]} & set(header):
        return {"xmax": ()}  # They are keypoints beside a box in another form.
    return {role: (name,) for role, name in zip(QUADRILATERAL, names, strict=False)}


def _by_header(given: Mapping[str, str], header: list[str]) -> Columns | None:
    wanted = _HEADERS | _numbered_points(header, given)
    wanted |= {role: (tables.plain(name),) for role, name in given.items()}
    found = {role: tables.column(header, names) for role, names in wanted.items()}
    if any(found[role] is None for role in ("path", *given)):
        return None
    for form in FORMS:
        if set(given) <= {"path", "label", *form} and all(
            found.get(role) is not None for role in form
        ):
            columns: Columns = {}
            for role in ("path", *form, "label", "image_width", "image_height"):
                if (index := found[role]) is not None and index not in columns.values():
                    columns[role] = index
            return columns
    return None


def _by_shape(given: Mapping[str, str], cells: list[str]) -> Columns | None:
    if given and all(name.isdecimal() and 0 < int(name) < 10_000 for name in given.values()):
        columns = {role: int(name) - 1 for role, name in given.items()}
        if "path" not in columns or not any(set(form) <= set(columns) for form in FORMS):
            raise UsageError("--columns by number needs path and all four coordinates")
        return columns if tables.names_image("".join(cells[columns["path"] :][:1])) else None
    # keras-retinanet's file, the one in common use without a header.
    if (
        not given
        and len(cells) == 6
        and tables.names_image(cells[0])
        and cells[5].strip(".0123456789")
    ):
        return {role: index for index, role in enumerate(("path", *CORNERS, "label"))}
    return None
