"""File access: Beam for URLs, the operating system for plain paths.

Beam takes seconds to import and its local matcher skips linked folders and names such as
`a[1].mp4`, so it is loaded only when a path has a scheme.
"""

import contextlib
import os
import posixpath
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import msgspec

from tfx_vision import buckets


class File(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A listed file. `stamp` changes whenever it is rewritten, replaced or renamed."""

    path: str
    size: int
    stamp: int


def is_remote(path: str) -> bool:
    return "://" in path


def absolute(path: str | os.PathLike[str]) -> str:
    path = os.fspath(path)
    return path.rstrip("/") if is_remote(path) else os.path.abspath(os.path.expanduser(path))


def join(folder: str, *names: str) -> str:
    return posixpath.join(folder, *names)


def open_read(path: str, buffering: int = -1) -> BinaryIO:
    if is_remote(path):
        return buckets.open_object(path, "rb")
    return open(path, "rb", buffering)


def read_bytes(path: str) -> bytes:
    if is_remote(path):
        return buckets.read_object(path)
    with open_read(path, buffering=0) as stream:
        return stream.read()


def read_blocks(path: str) -> Iterator[bytes]:
    with open_read(path, buffering=0) as stream:
        while block := stream.read(1 << 20):
            yield block


def create(path: str) -> BinaryIO:
    if is_remote(path):
        return buckets.open_object(path, "wb")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    return open(path, "wb", buffering=1 << 18)


def write_bytes(path: str, data: bytes) -> None:
    """Writes a file so that a reader sees all of it or none, as an object store does."""
    scratch = path if is_remote(path) else f"{path}.{uuid.uuid4().hex}.tmp"
    try:
        with create(scratch) as stream:
            # Beam cannot finish an S3 upload of no bytes.
            stream.write(data or b"\n" * path.startswith("s3://"))
        if scratch != path:
            os.replace(scratch, path)
    finally:
        if scratch != path:
            delete([scratch])


def exists(path: str) -> bool:
    return buckets.exists(path) if is_remote(path) else os.path.exists(path)


def stat(path: str) -> File | None:
    """The file at `path`; None for a folder or for nothing."""
    if is_remote(path):
        return _remote_file(path, *buckets.describe(path)) if exists(path) else None
    return local_file(path, os.stat(path)) if os.path.isfile(path) else None


def local_file(path: str, status: os.stat_result) -> File:
    # The change time catches two files swapped by name, which keep their modification times.
    return File(path, status.st_size, (status.st_mtime_ns + status.st_ctime_ns) % 2**63)


def _remote_file(path: str, size: int, written: float) -> File:
    return File(path, size, int(written * 1e6))


def list_files(folder: str) -> Iterator[File]:
    """Every file below `folder`, which need not exist."""
    if is_remote(folder):
        yield from (_remote_file(path, *facts) for path, facts in buckets.list_objects(folder))
        return
    for parent, _, names in os.walk(folder):
        for path in (join(parent, name) for name in names):
            with contextlib.suppress(FileNotFoundError):
                yield local_file(path, os.stat(path))


def move(pairs: Sequence[tuple[str, str]]) -> None:
    if pairs and is_remote(pairs[0][0]):
        buckets.move(pairs)
        return
    for source, target in pairs:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.replace(source, target)


def link_or_copy(source: str, target: str) -> None:
    """Duplicates a file that is never changed in place, without copying it where possible."""
    if is_remote(source) and source.partition(":")[0] == target.partition(":")[0]:
        buckets.copy_object(source, target)
        return
    if not is_remote(source) and not is_remote(target):
        os.makedirs(os.path.dirname(target), exist_ok=True)
        delete([target])
        with contextlib.suppress(OSError):
            os.link(source, target)
            return
    with open_read(source) as reader, create(target) as writer:
        shutil.copyfileobj(reader, writer)


def delete(paths: Iterable[str]) -> None:
    paths = list(paths)
    if paths and is_remote(paths[0]):
        buckets.delete(paths)
        return
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            os.remove(path)


def delete_folder(folder: str) -> None:
    if is_remote(folder):
        delete(file.path for file in list_files(folder))
    else:
        shutil.rmtree(folder, ignore_errors=True)
