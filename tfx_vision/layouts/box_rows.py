"""A table's row to the upright box that it means."""

import cmath
import math
from collections.abc import Iterator, Sequence

from tfx_vision.errors import BadItem
from tfx_vision.layouts import tables
from tfx_vision.layouts.base import Findings
from tfx_vision.layouts.box_columns import CENTRE, CORNERS, FORMS, ORIGIN, QUADRILATERAL
from tfx_vision.layouts.tables import Table

_ANGLE_HEADERS = ("rotation", "angle", "theta")

Corners = tuple[float, float, float, float]
"""y1, x1, y2, x2."""


class BoxRows:
    def __init__(self, table: Table, is_form_given: bool) -> None:
        """Columns that the user names are the whole box, whatever angle stands beside them."""
        self._table = table
        self._form = next(form for form in FORMS if set(form) <= set(table.columns))
        self._places = [table.columns[role] for role in self._form]
        self._is_label_studio = self._form is ORIGIN and {
            "originalwidth",
            "rectanglelabels",
        } <= set(table.header)
        is_whole = self._form is QUADRILATERAL or (is_form_given and not self._is_label_studio)
        self._angle = None if is_whole else table.place_of(_ANGLE_HEADERS)

    def parse(self, found: Findings) -> Iterator[tuple[int, list[str], Corners | None]]:
        for line, cells in self._table.rows(found):
            try:
                has_box = any(tables.has_value(cells[place]) for place in self._places)
                yield line, cells, self._corners(cells) if has_box else None
            except BadItem as error:
                found.reject(self._table.path, str(error), line)

    def _numbers(self, cells: list[str], places: Sequence[int]) -> list[float]:
        values = [self._table.number(cells[place]) for place in places]
        if not math.isfinite(sum(values)):
            raise BadItem("has a coordinate that is not a finite number; correct or remove the row")
        return values

    def _corners(self, cells: list[str]) -> Corners:
        form, values = self._form, self._numbers(cells, self._places)
        if form is QUADRILATERAL:
            form, values = CORNERS, _around(values[::2], values[1::2])
        elif self._is_label_studio:
            values = [percent / 100 for percent in values]
        x, y, third, fourth = values
        if form is CENTRE:
            x, y = x - third / 2, y - fourth / 2
        right, bottom = (third, fourth) if form is CORNERS else (x + third, y + fourth)
        if right <= x or bottom <= y:
            fault = "is reversed" if right < x or bottom < y else "has no area"
            raise BadItem(
                f"the box ({x:g}, {y:g}) to ({right:g}, {bottom:g}) {fault}; "
                "correct or remove the row"
            )
        # A word there, such as `front`, says how the camera stood.
        if self._angle is not None and any(map(str.isdigit, cells[self._angle])):
            (degrees,) = self._numbers(cells, [self._angle])
            if degrees:
                x, y, right, bottom = self._turned(cells, x, y, third, fourth, degrees)
        return y, x, bottom, right

    def _turned(
        self, cells: list[str], x: float, y: float, width: float, height: float, degrees: float
    ) -> list[float]:
        """Label Studio turns clockwise about x, y. Other tools differ in unit, sense and pivot."""
        sides = [tables.column(self._table.header, [f"original{s}"]) for s in ("width", "height")]
        size = self._numbers(cells, [place for place in sides if place is not None])
        if not self._is_label_studio or len(size) < 2 or min(size) <= 0:
            headers = (self._table.header[place] for place in self._places)
            named = ",".join(map("{}={}".format, self._form, headers))
            raise BadItem(
                f"has a box turned by {degrees:g}; give its four corners as x1, y1 to x4, y4, "
                f"or add --columns {named} if it is upright"
            )
        aspect, turn = size[0] / size[1], cmath.rect(1, math.radians(degrees))
        points = [complex(a * aspect, b) * turn for a in (0, width) for b in (0, height)]
        return _around([x + p.real / aspect for p in points], [y + p.imag for p in points])

    def stated_size(self, cells: list[str], box: Corners) -> tuple[float, float] | None:
        places = [self._table.columns.get(role) for role in ("image_height", "image_width")]
        texts = [cells[place] for place in places if place is not None and cells[place]]
        if len(texts) < 2:
            return None
        height, width = map(self._table.number, texts)
        # Beside corners, some tools mean the box's own size by width and height.
        of_box = abs(height - box[2] + box[0]) <= 1 and abs(width - box[3] + box[1]) <= 1
        return None if of_box or min(height, width) <= 0 else (height, width)


def _around(xs: Sequence[float], ys: Sequence[float]) -> list[float]:
    return [min(xs), min(ys), max(xs), max(ys)]
