"""What a task provides to conversion."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Generic, TypeVar, cast

import msgspec

from tfx_vision import storage
from tfx_vision.errors import BadItem, UsageError
from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.class_list import read_classes
from tfx_vision.schemas import fields
from tfx_vision.schemas.fields import Values
from tfx_vision.schemas.manifest import Labels
from tfx_vision.schemas.options import Options, parse_options
from tfx_vision.schemas.tasks import get_task, task_module

OptionsT = TypeVar("OptionsT", bound=Options)

CANNOT_BE_OPENED = FileNotFoundError, PermissionError, IsADirectoryError


class Recipe(msgspec.Struct):
    """Everything, besides the item itself, that decides what an item converts to."""

    task: str
    layout: str
    options: dict[str, Any]
    labels: Labels
    label_map: dict[int, int] = {}
    color_table: dict[int, int] = {}
    palette: dict[int, int] = {}
    """The id that masks usually give each colour."""
    moves_void: bool = False
    """Whether the layout's void, 255, becomes another id."""


class Problem(msgspec.Struct, omit_defaults=True):
    """A reject as a worker sees it. `row` indexes `Item.lines`, which edits above it shift."""

    item: str
    reason: str
    path: str | None = None
    line: int | None = None
    row: int | None = None
    partial: bool = False
    units: int = 1


class Log:
    """What a converter reports while it works on one item."""

    def __init__(self, item: Item) -> None:
        self._item = item
        self.problems: list[Problem] = []
        self.counts: Counter[str] = Counter()

    def reject(self, reason: str, **where: Any) -> None:
        self.problems.append(Problem(self._item.id, reason, **where))


@contextlib.contextmanager
def blaming(path: str) -> Iterator[None]:
    """Names the file in any fault of its own. Faults of the disk or network pass, to be retried."""
    try:
        yield
    except BadItem as error:
        error.path = error.path or path
        raise
    except CANNOT_BE_OPENED as error:
        reason = f"cannot be opened ({error.strerror}); check the link and its permissions"
        raise BadItem(reason, error.filename or path) from None


class Converter(Generic[OptionsT]):
    """Turns one item at a time into records."""

    layouts: ClassVar[Sequence[Layout]]
    """In the order in which they are tried."""
    first_class_id: ClassVar[int] = 0

    def __init__(self, recipe: Recipe, threads: int = 1) -> None:
        self.recipe = recipe
        self.options = cast(OptionsT, parse_options(get_task(recipe.task).options, recipe.options))
        self.threads = threads
        self.resources = contextlib.ExitStack()
        self._class_ids = {
            name: i for i, name in enumerate(recipe.labels.names, recipe.labels.first)
        }

    @classmethod
    def prepare(
        cls, recipe: Recipe, options: OptionsT, items: Sequence[Item], found: Findings
    ) -> None:
        """Settles, before any worker starts, what must hold for the whole dataset."""
        names = found.class_names
        if path := getattr(options, "classes", None):
            if (file := storage.stat(storage.absolute(path))) is None:
                raise UsageError(f"--classes {path} is not a file of names, one on each line.")
            names = read_classes(file, cls.first_class_id)
        if names is None:
            numeric = all(name.isdecimal() for name in found.classes_seen)
            names = sorted(found.classes_seen, key=lambda name: (int(name) if numeric else 0, name))
        spellings = Counter(name.lower() for name in names)
        if alike := [name for name in names if spellings[name.lower()] > 1]:
            found.notes.append(
                f"Classes that differ only in letter case are kept apart: {', '.join(alike[:6])}."
            )
        recipe.labels = Labels(names, cls.first_class_id)

    def expect(self, items: Sequence[Item]) -> None:
        """Told which items `records` will get, in order, a converter may work ahead."""

    def records(self, item: Item, log: Log) -> Iterator[Values]:
        """Raises BadItem to give the item up; the records yielded before that are kept."""
        raise NotImplementedError

    def expected_records(self, item: Item) -> float:
        """A quick guess, for the size estimate and the progress bar."""
        return item.units

    @property
    def work_per_byte(self) -> int:
        """How much slower a byte of source is than a byte of still image."""
        return 1

    def class_id(self, name: str) -> int:
        if name not in self._class_ids:
            raise BadItem(
                f"its class {name!r} is not in the class list; add it there, or correct it"
            )
        return self._class_ids[name]


def class_facts(counts: dict[int, int]) -> Values:
    ids = sorted(counts)
    return {fields.CLASS_IDS.key: ids, fields.CLASS_COUNTS.key: [counts[i] for i in ids]}


def converter_class(task: str) -> type[Converter[Any]]:
    return task_module("conversion", task).CONVERTER
