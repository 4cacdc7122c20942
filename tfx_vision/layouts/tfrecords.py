"""TFRecords that the TF1 loaders wrote, plain or gzipped."""

import contextlib
import gzip
import itertools
import re
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, cast

import xxhash

from tfx_vision import storage
from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Findings, Item, Layout, split_in_name
from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.schemas.options import Options
from tfx_vision.schemas.wire import FRAME_BYTES, decode_example, read_records

Features = dict[str, list[Any]]

_RECORD_NAME = re.compile(
    r"(\.(tf)?records?|\.tfrec|-\d+-of-\d+|^(train|val)-[^.]*)(\.gz)?$", re.IGNORECASE
)
_RECORDS_PER_ITEM = 1000


def _record_files(tree: Tree) -> list[Entry]:
    return [entry for entry in tree.files() if _RECORD_NAME.search(entry.base)]


@contextlib.contextmanager
def _open(path: str) -> Iterator[IO[bytes]]:
    with storage.open_read(path) as stream:
        zipped = stream.read(3) == b"\x1f\x8b\x08"
        stream.seek(0)
        yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if zipped else stream


def _examples(stream: IO[bytes]) -> Iterator[tuple[int, Features]]:
    """Each record's size in the file, and its features."""
    try:
        for data in read_records(stream):
            yield len(data) + FRAME_BYTES, decode_example(data)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise BadItem(f"is cut short or damaged ({error})") from None


def by_content(key: str) -> Callable[[Features], str]:
    """For records that name no source: equal pictures are one group."""
    return lambda features: xxhash.xxh3_64_hexdigest(features[key][0])


def records_layout(keys: tuple[str, ...], group_of: Callable[[Features], str]) -> Layout:
    """Planning reads the records once: only they can say which video each belongs to."""

    def runs(entry: Entry, found: Findings) -> Iterator[tuple[str, int, int, int]]:
        offset = 0
        try:
            with _open(entry.file.path) as stream:
                for number, (size, features) in enumerate(_examples(stream)):
                    if missing := [key for key in keys if not features.get(key)]:
                        reason = (
                            f"record {number} lacks {', '.join(missing)}; is this the right task?"
                        )
                        found.reject(entry.file.path, reason)
                    else:
                        yield group_of(features), number, offset, size
                    offset += size
        except BadItem as error:
            found.reject(entry.file.path, f"{error}; restore it", partial=offset > 0)

    def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
        """`Item.data` lists each record's number and offset."""
        for entry in [tree.file] if tree.file else _record_files(tree):
            by_group = itertools.groupby(
                runs(entry, found), lambda run: (run[0], run[1] // _RECORDS_PER_ITEM)
            )
            for (group, _), members in by_group:
                _, numbers, offsets, sizes = zip(*members, strict=True)
                yield Item(
                    f"{entry.name}#{numbers[0]:09}",
                    group,
                    files=(),
                    annotations=(entry.file,),
                    data=list(zip(numbers, offsets, strict=True)),
                    split=split_in_name(entry.name),
                    units=len(numbers),
                    bundle=entry.name,
                    size=sum(sizes),
                )

    return Layout(
        "tfrecords",
        "*.tfrecord files from the TF1 loader",
        lambda tree: bool(_record_files(tree)),
        scan,
    )


class RecordReader:
    """Keeps a file open between its items, since a gzip stream can only seek by reading."""

    def __init__(self) -> None:
        self._open_files = contextlib.ExitStack()
        self._path: str | None = None

    def read(self, item: Item) -> Iterator[tuple[str, Features]]:
        """Each of the item's records, with an id."""
        path = item.annotations[0].path
        if path != self._path:
            self.close()
            self._stream, self._path = self._open_files.enter_context(_open(path)), path
        for number, offset in item.data:
            self._stream.seek(offset)
            for _, features in itertools.islice(_examples(self._stream), 1):
                yield f"{item.id.rpartition('#')[0]}#{number}", features

    def close(self) -> None:
        self._open_files.close()
        self._path = None
