"""A CSV with a row per box."""

from tfx_vision.errors import BadItem
from tfx_vision.layouts import tables
from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.box_centres import refuse_unnamed_centres
from tfx_vision.layouts.box_columns import open_box_table
from tfx_vision.layouts.box_rows import BoxRows
from tfx_vision.layouts.image_rows import ImageRows
from tfx_vision.layouts.label_column import settle_label_column
from tfx_vision.layouts.tree import Tree
from tfx_vision.schemas.tasks.boxes import BoxOptions

_ONLY_CLASS = "object"
# What a row without a box may give as its class, if no box has that class.
_NO_OBJECT = ("", "0", "background", "empty", "negative", "nofinding", "none", "noobject", "normal")
# A fraction may overshoot its image a little; a box in pixels reaches further than this.
_LARGEST_FRACTION = 2
_PROBED_ROWS = 1000


def _uses_fractions(boxes: BoxRows) -> bool:
    """Most of the first rows decide, so that one stray row cannot rescale the others."""
    balance = 0
    for _, _, box in boxes.parse(Findings()):
        if box:
            balance += 1 if max(box) < _LARGEST_FRACTION else -1
        if abs(balance) > _PROBED_ROWS:
            break
    return balance > 0


def scan(tree: Tree, options: BoxOptions, found: Findings) -> list[Item]:
    """Each row of `Item.data` is None, or (label, corners, are they fractions, stated size)."""
    given = {str(role): name for role, name in (options.columns or {}).items()}
    table = open_box_table(tables.table_file(tree), given)
    if "label" not in given:
        settle_label_column(table, found)
    rows = ImageRows(tree, options, found, table)
    boxes = BoxRows(table, is_form_given=bool(given.keys() - {"path", "label"}))
    fractions = options.box_units == "fraction" if options.box_units else _uses_fractions(boxes)
    path, label_place = table.columns["path"], table.columns.get("label")
    unused = [name for i, name in enumerate(table.header) if i not in table.columns.values()]
    if label_place is None and unused:
        found.notes.append(
            f"No column is named as a class, so every box is an {_ONLY_CLASS}. If one of "
            f"{', '.join(unused)} holds the classes, add --columns label=NAME."
        )
    boxless = []
    for line, cells, box in boxes.parse(found):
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
            stated = None if fractions else boxes.stated_size(cells, box)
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
    items = list(rows.items(lambda item: [row[0] for row in item.data if row]))
    if "x" in table.columns.keys() - given and table.header[table.columns["x"]] == "x":
        refuse_unnamed_centres(items, fractions, table.path)
    return items


LAYOUT = Layout(
    "csv",
    "a CSV file with a row per box; give those of other splits with --eval-input and --test-input",
    tables.is_table,
    scan,
)
