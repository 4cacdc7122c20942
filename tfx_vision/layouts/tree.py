"""INPUT as a tree of names: each folder listed once, without clutter, links followed once."""

import copy
import os
import posixpath
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from tfx_vision import storage
from tfx_vision.errors import BadItem, UsageError
from tfx_vision.layouts.split_folders import splits_among
from tfx_vision.schemas.manifest import WORK_FOLDER
from tfx_vision.storage import File

_CLUTTER = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")
# With the Split folders, those in our output that hold records.
_OUR_FOLDERS = ("facts", "pipeline")


class Entry(NamedTuple):
    """A file and its path below the tree's root."""

    name: str
    file: File

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def base(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return posixpath.splitext(self.base)[0]

    @property
    def without_suffix(self) -> str:
        return posixpath.splitext(self.name)[0]


def suffix_of(name: str) -> str:
    return name[name.rfind(".") :].lower()


@dataclass
class _Listing:
    files: dict[str, File] = field(default_factory=dict)
    folders: dict[str, bool] = field(default_factory=dict)
    """True for a link."""

    @cached_property
    def _by_lower_case(self) -> dict[str, str | None]:
        names: dict[str, str | None] = {}
        for name in (*self.files, *self.folders):
            names[name.lower()] = None if name.lower() in names else name
        return names

    def spelling(self, name: str) -> str | None:
        exact = name in self.files or name in self.folders
        return name if exact else self._by_lower_case.get(name.lower())


class Tree:
    """When INPUT is a file, `file` is that file and `root` is its folder."""

    def __init__(self, path: str, hidden: Collection[str] = ()) -> None:
        """`hidden` paths are passed over, but not a `my_test` that marks `my_train` a split."""
        self.path = storage.absolute(path)
        file = storage.stat(self.path)
        self.root = posixpath.dirname(self.path) if file else self.path
        self.file = Entry(posixpath.basename(self.path), file) if file else None
        self._listings: dict[str, _Listing] = {}
        self._top = ""
        self._hidden = [each.removeprefix(self.root + "/").rpartition("/") for each in hidden]
        self._resolved: dict[str, str | None] = {"": ""}
        if not (file or (self._remote_listings if self._remote else os.path.isdir(self.path))):
            raise UsageError(f"{self.path} does not exist. Check the path.")

    @property
    def _remote(self) -> bool:
        return storage.is_remote(self.root)

    def inside(self, folder: str) -> "Tree":
        """A folder as a tree of its own, which shares the listings."""
        inner = copy.copy(self)
        inner.path = inner.root = self.path_of(folder)
        inner._top, inner._resolved = join(self._top, folder), {"": ""}
        return inner

    def path_of(self, name: str) -> str:
        return storage.join(self.root, name) if name else self.root

    def folder(self, *parts: str) -> str | None:
        """The folder's real spelling, matched in any letter case; None if it is absent."""
        name = join(*parts)
        if name not in self._resolved:
            above, _, base = name.rpartition("/")
            self._resolved[name] = None
            if (parent := self.folder(above)) is not None:
                listing = self._list(parent)
                if (spelt := listing.spelling(base)) in listing.folders:
                    self._resolved[name] = join(parent, spelt)
        return self._resolved[name]

    def find(self, *parts: str) -> Entry | None:
        """The file, matched in any letter case."""
        above, _, base = join(*parts).rpartition("/")
        if (parent := self.folder(above)) is None:
            return None
        listing = self._list(parent)
        spelt = listing.spelling(base)
        return Entry(join(parent, spelt), listing.files[spelt]) if spelt in listing.files else None

    def folders(self, *parts: str) -> list[str]:
        """The folders directly in a folder."""
        parent = self.folder(*parts)
        return (
            [] if parent is None else [join(parent, n) for n in sorted(self._list(parent).folders)]
        )

    def children(self, folder: str | None, suffixes: Collection[str] | None = None) -> list[Entry]:
        """The files directly in a folder."""
        return [] if folder is None else list(self._entries(folder, suffixes))

    def _entries(self, folder: str, suffixes: Collection[str] | None) -> Iterator[Entry]:
        files, start = self._list(folder).files, folder and folder + "/"
        for name in sorted(files):
            if suffixes is None or suffix_of(name) in suffixes:
                yield Entry(start + name, files[name])

    def walk(self, folder: str | None = "") -> Iterator[str]:
        """A folder and all below it. Links come last, so a folder keeps its real name."""
        if folder is None or self.file:
            return
        seen, real, linked = set(), deque([folder]), deque[str]()
        while real or linked:
            current = (real or linked).popleft()
            identity = current if self._remote else os.path.realpath(self.path_of(current))
            if identity not in seen:
                seen.add(identity)
                yield current
                for name, is_link in sorted(self._list(current).folders.items()):
                    (linked if is_link else real).append(join(current, name))

    def files(
        self, suffixes: Collection[str] | None = None, folder: str | None = ""
    ) -> Iterator[Entry]:
        """Every file at or below a folder; just INPUT when that is a file."""
        if (
            self.file
            and folder == ""
            and (suffixes is None or suffix_of(self.file.name) in suffixes)
        ):
            yield self.file
        for current in self.walk(folder):
            yield from self._entries(current, suffixes)

    def relative(self, written: str) -> str:
        """A path from an annotation file as a name in this tree. Raises BadItem if it leaves."""
        name = written.replace("\\", "/").removeprefix(self.root + "/")
        clean = posixpath.normpath(name)
        if clean.startswith(("/", "../")) or "://" in name or name[1:3] == ":/":
            raise BadItem(
                f"{written} lies outside {self.root}; give --image-root a folder that holds it"
            )
        return clean

    def _list(self, folder: str) -> _Listing:
        key = join(self._top, folder)
        if key not in self._listings:
            listing = self._remote_listings[key] if self._remote else self._list_local(folder)
            ours = WORK_FOLDER in listing.folders
            hidden = {name for above, _, name in self._hidden if above == key}
            if hidden:
                hidden -= splits_among(listing.folders).keys()
            hidden.update(_CLUTTER)
            self._listings[key] = _Listing(
                {n: file for n, file in listing.files.items() if n[0] != "." and n not in hidden},
                {
                    name: is_link
                    for name, is_link in listing.folders.items()
                    if not (name[0] == "." or name in hidden)
                    and not (ours and (name in _OUR_FOLDERS or name.startswith("Split-")))
                },
            )
        return self._listings[key]

    def _list_local(self, folder: str) -> _Listing:
        listing = _Listing()
        with os.scandir(self.path_of(folder)) as entries:
            for entry in entries:
                try:
                    if entry.is_file():
                        listing.files[entry.name] = storage.local_file(entry.path, entry.stat())
                    elif entry.is_dir():
                        listing.folders[entry.name] = entry.is_symlink()
                    else:
                        entry.stat()
                except OSError:
                    # A broken link. Listed, it is rejected by name when a worker opens it.
                    listing.files[entry.name] = File(entry.path, 0, 0)
        return listing

    @cached_property
    def _remote_listings(self) -> dict[str, _Listing]:
        listings: dict[str, _Listing] = {}
        for file in storage.list_files(self.root):
            folder, _, base = file.path[len(self.root) + 1 :].rpartition("/")
            listings.setdefault(folder, _Listing()).files[base] = file
            while folder:
                folder, _, base = folder.rpartition("/")
                listings.setdefault(folder, _Listing()).folders[base] = False
        return listings


def join(*parts: str) -> str:
    return "/".join(filter(None, parts))
