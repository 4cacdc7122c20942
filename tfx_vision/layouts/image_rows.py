"""Matching an annotation file's rows to images, groups and splits."""

from collections.abc import Iterator, Sequence

from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Findings, Item, image_group, own_split
from tfx_vision.layouts.folder_groups import group_by_folder, groups_within_classes
from tfx_vision.layouts.owner_column import LabelsOf, OwnerColumn
from tfx_vision.layouts.split_column import find_split_column
from tfx_vision.layouts.tables import Table, names_image, plain, table_file
from tfx_vision.layouts.tree import Entry, Tree, join
from tfx_vision.media.images import IMAGE_SUFFIXES
from tfx_vision.schemas.options import AnnotationOptions

_LIKELY_SUFFIXES = tuple(
    dict.fromkeys(["", ".jpg", ".jpeg", ".png", ".tif", *sorted(IMAGE_SUFFIXES)])
)


class ImageRows:
    """Collects an annotation file's rows into one item per image."""

    def __init__(
        self, tree: Tree, options: AnnotationOptions, found: Findings, table: Table | None = None
    ) -> None:
        self._table = table_file(tree).path
        self._images = Tree(options.image_root) if options.image_root else tree
        self._options, self._found = options, found
        self._entries: dict[str, Entry] = {}
        self._likely_roots: list[str] | None = None
        self._items: dict[str, tuple[Item, list[int]]] = {}
        self._group = (
            table.place_of([plain(options.group_by)]) if table and options.group_by else None
        )
        found.grouped_by_column |= self._group is not None
        self._owners = OwnerColumn.all_in(table) if table and not options.group_by else []
        self._split = find_split_column(table, options.split_column) if table else None
        if self._split:
            found.notes.append(f"Column {self._split.header} gives the table's splits.")

    def add(
        self,
        line: int,
        written: str,
        row: object,
        cells: Sequence[str] = (),
        split: str | None = None,
    ) -> None:
        """Appends `row` to the image's `Item.data`. Raises BadItem if the image is not there."""
        entry = self._entries.get(written) or self._entries.setdefault(
            written, self._locate(written)
        )
        group = image_group(entry.name) if self._group is None else cells[self._group]
        split = self._split.read(cells) if self._split else split or own_split(entry.name)
        if not group:
            raise BadItem("has nothing in the --group-by column; fill it in")
        if entry.name not in self._items:
            item = Item(entry.name, group, (entry.file,), data=[], split=split, table=self._table)
            self._items[entry.name] = item, []
        item, lines = self._items[entry.name]
        if (item.group, item.split) != (group, split):
            raise BadItem(
                f"gives {written} another split or group than line {lines[0]}; make them agree"
            )
        item.data.append(row)
        lines.append(line)
        for owner in self._owners:
            owner.add(entry.name, cells)

    def items(self, labels: LabelsOf = lambda _: ()) -> Iterator[Item]:
        items = [item for item, _ in self._items.values()]
        folders = groups_within_classes(items, labels)
        for owner in self._owners:
            items = owner.group(items, labels, folders, self._found)
        if len(items) < len(self._items):
            folders = groups_within_classes(items, labels)
        group_by_folder(items, folders, self._options, self._found)
        for item, lines in self._items.values():
            item.lines, item.units = tuple(lines), len(lines)
            yield item

    def _locate(self, written: str) -> Entry:
        if not written:
            raise BadItem("names no image; fill in the path or remove the row")
        name = self._images.relative(written)
        if entry := self._find(name):
            return entry
        if self._likely_roots is None:
            self._likely_roots = [f for f in self._images.folders() if self._find(join(f, name))]
        remedy = "correct the path or --image-root"
        if len(self._likely_roots) == 1 and self._find(join(self._likely_roots[0], name)):
            remedy = f"try --image-root {self._images.path_of(self._likely_roots[0])}"
        raise BadItem(f"{written} is not in {self._images.root}; {remedy}")

    def _find(self, name: str) -> Entry | None:
        # Open Images and Kaggle give ids without a suffix.
        suffixes = ("",) if names_image(name) else _LIKELY_SUFFIXES
        return next(filter(None, (self._images.find(name + suffix) for suffix in suffixes)), None)
