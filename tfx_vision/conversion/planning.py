"""From INPUT and options to work items, by listing names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import msgspec
import xxhash

from tfx_vision import storage
from tfx_vision.conversion.converter import Recipe, converter_class
from tfx_vision.conversion.regrouping import regroup
from tfx_vision.errors import BadItem, DataError, UsageError
from tfx_vision.layouts.augmented_copies import group_with_originals
from tfx_vision.layouts.base import Findings, Item, Layout
from tfx_vision.layouts.named_owners import group_by_named_owner
from tfx_vision.layouts.split_folders import folder_splits
from tfx_vision.layouts.tree import Tree, join
from tfx_vision.layouts.wrappers import possible_roots
from tfx_vision.schemas.manifest import FORMAT_VERSION, Labels
from tfx_vision.schemas.options import Options, known_split
from tfx_vision.schemas.tasks import TASK_NAMES


@dataclass(frozen=True)
class Source:
    """A file or folder to convert. `split` overrides its own; `prefix` keeps its ids apart."""

    path: str
    split: str | None = None
    prefix: str = ""
    pattern: str = "*"

    def keeps(self, name: str) -> bool:
        """Whether a name below `path`, or a folder that holds it, matches the pattern."""
        if self.pattern == "*":
            return True
        if "**" in self.pattern:
            return fnmatchcase(name, self.pattern.replace("**/", "*"))
        parts, wanted = name.split("/"), self.pattern.split("/")
        return len(parts) >= len(wanted) and all(map(fnmatchcase, parts, wanted))


@dataclass
class Plan:
    recipe: Recipe
    options: Options
    items: list[Item]
    found: Findings
    fixed_splits: set[str]
    """Splits that the user gave as inputs of their own, which are never drawn again."""

    def fingerprint(self) -> str:
        """Changes when a file that is used, an annotation or an option changes."""
        options = self.options.without("workers")
        digest = xxhash.xxh3_128(msgspec.msgpack.encode((FORMAT_VERSION, self.recipe, options)))
        for part in (*self.items, *self.found.rejects):
            digest.update(msgspec.msgpack.encode(part))
        return digest.hexdigest()

    def packed(self) -> Callable[[], "Plan"]:
        """Gives the plan back, and takes a fraction of its memory until then."""
        rest, items = replace(self, items=[]), msgspec.msgpack.encode(self.items)
        return lambda: replace(rest, items=msgspec.msgpack.decode(items, type=list[Item]))


def make_plan(task: str, sources: Sequence[Source], options: Options) -> Plan:
    converter = converter_class(task)
    extra = (("eval", options.eval_input), ("test", options.test_input))
    sources = [*sources, *(Source(storage.absolute(path), s, s) for s, path in extra if path)]
    found, layout = Findings(), None
    items: list[Item] = []
    try:
        for source in sources:
            inner = _paths_inside(source, sources)
            name = layout.name if layout else options.layout
            layout, tree = _choose_layout(converter.layouts, Tree(source.path, inner), source, name)
            earlier_names = found.class_names
            scanned = _scan(layout, tree, _kept_apart(source, items), options, found)
            items += _outside(scanned, inner)
            if earlier_names not in (None, found.class_names):
                raise DataError(
                    f"{source.path} lists other classes than {sources[0].path}, or in another "
                    "order. Export both with one list."
                )
        assert layout is not None
        items = _unique(items, found)
        recipe = Recipe(task, layout.name, options.without(*Options.PLANNING), Labels())
        converter.prepare(recipe, options, items, found)
    except BadItem as error:
        raise DataError(f"{error.path} {error}") from None
    except OSError as error:
        raise DataError(
            f"{error.filename} cannot be read: {error.strerror}. Check its permissions."
        ) from None
    if not items and not found.rejects:
        raise DataError(
            f"{sources[0].path} holds nothing to convert. {layout.name} is: {layout.expects}"
        )
    return Plan(recipe, options, items, found, {source.split for source in sources if source.split})


def _paths_inside(source: Source, sources: Sequence[Source]) -> list[str]:
    """Other splits' inputs, which must not be read as part of this one too."""
    return [s.path for s in sources if s.pattern == "*" and s.path.startswith(source.path + "/")]


def _outside(items: list[Item], folders: Sequence[str]) -> list[Item]:
    below = tuple(folder + "/" for folder in folders)
    return [item for item in items if not item.main_path.startswith(below)] if below else items


def _kept_apart(source: Source, earlier: Sequence[Item]) -> Source:
    """INPUT may have a `test` folder of its own, with the same names in it."""
    while source.prefix and any(item.id.startswith(source.prefix + "/") for item in earlier):
        source = replace(source, prefix=source.prefix + "-input")
    return source


def _choose_layout(
    layouts: Sequence[Layout], tree: Tree, source: Source, name: str | None
) -> tuple[Layout, Tree]:
    """With the outermost folder that has it. A pattern counts from INPUT itself."""
    roots = list(possible_roots(tree)) if source.pattern == "*" else [tree]
    for layout in layouts:
        if not name or layout.name == name.lower():
            root = next(filter(layout.detect, roots if layout.may_be_wrapped else [tree]), None)
            if root or name:
                return layout, root or tree
    known = "".join(f"\n  {layout.name}: {layout.expects}" for layout in layouts)
    if name:
        raise UsageError(f"This task has no layout {name!r}. It reads:{known}")
    others = [
        t for t in TASK_NAMES if any(_fits(each, tree) for each in converter_class(t).layouts)
    ]
    hint = f"\nIt could be input for: {', '.join(others)}" if others else ""
    raise UsageError(f"{tree.path} matches no layout of this task. It reads:{known}{hint}")


def _fits(layout: Layout, tree: Tree) -> bool:
    try:
        return not tree.file and layout.detect(tree)
    except BadItem:
        return False


def _scan(
    layout: Layout, tree: Tree, source: Source, options: Options, found: Findings
) -> list[Item]:
    items = []
    rejected_before = len(found.rejects)
    found.given_split = source.split and (known_split(source.split) or source.split)
    for item in layout.scan(tree, options, found):
        if not source.keeps(item.id):
            continue
        try:
            msgspec.msgpack.encode((item.id, item.files, item.annotations))
        except UnicodeEncodeError:
            found.reject(tree.path_of(item.id), "has a name that is not valid UTF-8; rename it")
        else:
            items.append(item)
    if source.split and not items and len(found.rejects) == rejected_before:
        raise DataError(
            f"{tree.path} holds nothing for split {source.split}. {layout.name} is: "
            f"{layout.expects}"
        )
    _add_folder_splits(items)
    regrouped = found.grouped_by_column or regroup(items, tree, options.group_by, found)
    if not regrouped:
        group_with_originals(items, found)
        group_by_named_owner(items, options, found)
    for item in items:
        if source.prefix:
            # A patient is the same in every input, and a path is not.
            if not regrouped and item.group not in found.owners:
                item.group = join(source.prefix, item.group)
            item.id = join(source.prefix, item.id)
        item.split = found.given_split or item.split
    return items


def _add_folder_splits(items: Sequence[Item]) -> None:
    """Those that the layout did not look for, such as `images/val2017`."""
    paths = [item.id.rpartition("/")[0] for item in items]
    splits = folder_splits(paths)
    for item, path in zip(items, paths, strict=True):
        item.split = item.split or splits[path]


def _unique(items: list[Item], found: Findings) -> list[Item]:
    """Sorted by id. Lists can name one source twice."""
    unique: list[Item] = []
    for item in sorted(items, key=lambda item: item.id):
        if not unique or unique[-1].id != item.id:
            unique.append(item)
        elif unique[-1].split != item.split:
            reason = (
                f"is listed for both {unique[-1].split} and {item.split}, and kept in the first; "
                "drop one"
            )
            found.reject(item.main_path, reason)
    return unique
