"""CSV files: finding the table, its header and its separator."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from tfx_vision.errors import BadItem, UsageError
from tfx_vision.layouts.base import Findings
from tfx_vision.layouts.text import read_text
from tfx_vision.layouts.tree import Tree, suffix_of
from tfx_vision.media.images import IMAGE_SUFFIXES
from tfx_vision.schemas.options import known_split
from tfx_vision.storage import File

PATH_HEADERS = (
    "path", "filepath", "imagepath", "imgpath", "filename", "imagename", "imagefile", "file",
    "image", "img", "imageid", "frame", "id",
)  # fmt: skip
LABEL_HEADERS = (
    "label", "class", "labelname", "classname", "category", "categoryname", "name", "object",
    "classid", "categoryid", "labelid", "target", "annotationtag", "rectanglelabels",
)  # fmt: skip

_SEPARATORS = ",;\t| "
_TITLE_ROWS = 50
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
# Three zeros may be thousands, as on a banknote.
_WHOLE_FLOAT = re.compile(r"(\d+)[.,](?!000$)0+")
# pandas saves Label Studio's list of one class so.
_LIST_OF_ONE = re.compile(r"""\[['"]([^'"]+)['"]\]""")
# What pandas, R, Excel and databases write in a cell that has no value.
_NO_VALUE = frozenset({"", "NaN", "nan", "NA", "<NA>", "N/A", "#N/A", "NULL", "null"})

Columns = dict[str, int]
Row = tuple[int, list[str]]


def plain(header: str) -> str:
    """`X_Min`, `x min` and `xmin` are one header."""
    return re.sub(r"[\W_]", "", header).lower()


def column(header: Sequence[str], names: Sequence[str]) -> int | None:
    """Where the first of these names stands in a plain header."""
    name = next((name for name in names if name in header), None)
    if name and header.count(name) > 1:
        raise BadItem(f"has two columns named {name}; rename or remove one")
    return None if name is None else header.index(name)


def has_value(cell: str) -> bool:
    return cell not in _NO_VALUE


def class_name(cell: str, as_written: bool) -> str:
    """A column of ids with one gap is saved as floats. Empty if the cell has no value."""
    if as_written:
        return cell
    if inner := _WHOLE_FLOAT.fullmatch(cell) or _LIST_OF_ONE.fullmatch(cell):
        return inner[1]
    return cell if has_value(cell) else ""


def names_image(cell: str) -> bool:
    return suffix_of(cell) in IMAGE_SUFFIXES


class Table:
    """`by_header` and `by_shape` say which column holds what, or None if a row does not tell."""

    def __init__(
        self,
        file: File,
        by_header: Callable[[list[str]], Columns | None],
        by_shape: Callable[[list[str]], Columns | None],
        remedy: str,
    ) -> None:
        self.path = file.path
        self._text = read_text(file)
        self.header: list[str] = []
        starts = {
            separator: list(
                itertools.islice(self._rows(separator, self._text[: 1 << 16]), _TITLE_ROWS)
            )
            for separator in _SEPARATORS
        }
        for is_header, (separator, rows) in itertools.product((True, False), starts.items()):
            for line, cells in rows:
                header = [plain(cell) for cell in cells] if is_header else []
                try:
                    columns = by_header(header) if is_header else by_shape(cells)
                except BadItem as error:
                    if separator == " ":
                        break  # These are the words of a header that has another separator.
                    raise BadItem(str(error), self.path) from None
                if columns:
                    self.columns, self.header, self._separator = columns, header, separator
                    self.width = len(cells)
                    unused = (cell for i, cell in enumerate(cells) if i not in columns.values())
                    self._is_all_named = is_header or all(map(known_split, unused))
                    # An earlier row that names an image is no title, even if it does not fit.
                    lines = (number for number, row in rows if any(map(names_image, row)))
                    self._first_line = line + 1 if is_header else next(lines)
                    return
                if is_header and any(map(names_image, cells)) and len(cells) > 1:
                    break
        if suffix_of(self.path) in (".json", ".xml"):
            raise BadItem("is not a table. Export the annotations as CSV", self.path)
        start = self._text.strip()[:200].splitlines() or ["(nothing)"]
        raise BadItem(f"has no header that we know; it starts {start[0]!r}. {remedy}", self.path)

    def _rows(self, separator: str, text: str) -> Iterator[Row]:
        reader = csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )
        line = 1
        try:
            for cells in reader:
                if any(cells := [cell.strip() for cell in cells]):
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise BadItem(
                f"line {line} is not valid CSV ({error}); check its quotes", self.path
            ) from None

    def place_of(self, names: Sequence[str]) -> int | None:
        try:
            return column(self.header, names)
        except BadItem as error:
            raise BadItem(str(error), self.path) from None

    def rows(self, found: Findings) -> Iterator[Row]:
        """Rows below the header, padded to its width."""
        width = max(self.width, max(self.columns.values()) + 1)
        first = self.columns[next(iter(self.columns))]
        for line, cells in self._rows(self._separator, self._text):
            if line < self._first_line:
                continue
            cells += [""] * (width - len(cells))
            if any("\n" in cells[index] for index in self.columns.values()):
                raise BadItem(
                    f"line {line} opens a quote that runs into the next rows; close it", self.path
                )
            if self._is_all_named and any(cells[width:]):
                reason = (
                    f"has {len(cells)} cells in a table of {width} columns; "
                    f"quote cells that hold {self._separator!r}"
                )
                found.reject(self.path, reason, line)
            elif not (
                self.header
                and cells[first].lower()[:1] == self.header[first][:1]
                and list(map(plain, cells)) == self.header
            ):
                yield line, cells

    def number(self, cell: str) -> float:
        try:
            return float(cell)
        except ValueError:
            if not _DECIMAL_COMMA.fullmatch(cell):
                raise BadItem(f"{cell!r} is not a number; correct or remove the row") from None
        if _THOUSANDS.fullmatch(cell) and not self._uses_decimal_commas:
            raise BadItem(
                f"{cell} could be a decimal or thousands; write it with a point, or no comma"
            )
        return float(cell.replace(",", "."))

    @cached_property
    def _uses_decimal_commas(self) -> bool:
        return any(
            _DECIMAL_COMMA.fullmatch(cell) and not _THOUSANDS.fullmatch(cell)
            for _, cells in self._rows(self._separator, self._text)
            for cell in cells
        )


def find_table(tree: Tree) -> File | None:
    """INPUT itself, or the one table in the folder that it names."""
    candidates = (
        [tree.file]
        if tree.file
        else tree.children("", (".csv", ".tsv")) or tree.children("", (".txt",))
    )
    return candidates[0].file if len(candidates) == 1 else None


def is_table(tree: Tree) -> bool:
    return find_table(tree) is not None


def table_file(tree: Tree) -> File:
    if (file := find_table(tree)) is None:
        raise UsageError(f"{tree.path} is a folder. Give the annotation file itself as INPUT.")
    return file
