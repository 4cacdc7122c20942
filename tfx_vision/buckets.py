"""`gs://` and `s3://`, through the classes under Beam's file systems.

Those file systems make a client for every call, which costs a new connection, and on S3 a fifth of
a second of work. They also take a name for a pattern when they delete it.
"""

import contextlib
import copy
import errno
import functools
import importlib
import queue
import sys
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from tfx_vision.errors import DataError, UsageError, VisionError

# Each scheme's client library, and the extra of Beam's that installs it.
_LIBRARIES = {"gs": ("google.cloud.storage", "gcp"), "s3": ("boto3", "aws")}
_NOT_FOUND = 404


def configure(beam_args: Sequence[str]) -> None:
    """Lets this process reach the stores that Beam's workers do, such as `--s3_endpoint_url`."""
    # Otherwise there is nothing to set or to undo, and Beam need not be imported.
    if beam_args or "apache_beam" in sys.modules:
        from apache_beam.options.pipeline_options import PipelineOptions

        _file_systems().set_options(PipelineOptions(list(beam_args)))


def _file_systems() -> Any:
    from apache_beam.io.filesystems import FileSystems
    from apache_beam.options.pipeline_options import PipelineOptions

    # Until a pipeline sets them there are none, which S3's client refuses.
    if FileSystems._pipeline_options is None:
        FileSystems.set_options(PipelineOptions([]))
    return FileSystems


def _connect(path: str, options: Any) -> Any:
    scheme = path.partition(":")[0]
    if scheme not in _LIBRARIES:
        raise UsageError(
            f"{path} is not a gs:// or s3:// path. Copy or mount it, and give its path."
        )
    library, extra = _LIBRARIES[scheme]
    try:
        importlib.import_module(library)
    except ImportError:
        raise UsageError(f'{path} needs a client: pip install "apache-beam[{extra}]"') from None
    if scheme == "s3":
        from apache_beam.io.aws.s3io import S3IO

        return S3IO(options=options)
    from apache_beam.io.gcp.gcsio import GcsIO

    return GcsIO(pipeline_options=options)


@functools.lru_cache(len(_LIBRARIES))
def _idle_stores(scheme: str, options: Any) -> queue.SimpleQueue[Any]:
    """A client keeps only ten connections, so calls that overlap do not share one."""
    return queue.SimpleQueue()


@contextlib.contextmanager
def _store(path: str) -> Iterator[Any]:
    """Lends a `GcsIO` or an `S3IO`. Errors in the block name the path."""
    options = _file_systems()._pipeline_options
    idle = _idle_stores(path.partition(":")[0], options)
    with _named_errors(path):
        try:
            store = idle.get_nowait()
        except queue.Empty:
            store = _connect(path, options)
        try:
            yield store
        finally:
            idle.put(store)


@contextlib.contextmanager
def _named_errors(path: str) -> Iterator[None]:
    try:
        yield
    except (VisionError, FileNotFoundError):
        raise
    except Exception as error:
        if getattr(error, "code", None) == _NOT_FOUND:
            raise FileNotFoundError(errno.ENOENT, "No such object or bucket", path) from None
        raise DataError(
            f"{path} cannot be reached ({getattr(error, 'message', error)}). "
            "Check the credentials, their rights and the network."
        ) from error


def _is_s3(path: str) -> bool:
    return path.startswith("s3:")


def open_object(path: str, mode: str) -> BinaryIO:
    with _store(path) as store:
        if _is_s3(path):
            # Beam keeps one download's position in its wrapper around the client.
            store = type(store)(copy.copy(store.client))
        return store.open(path, mode)


def read_object(path: str) -> bytes:
    # Newer versions of Beam first reach a gs:// object when it is read.
    with _named_errors(path), open_object(path, "rb") as stream:
        return stream.read()


def exists(path: str) -> bool:
    bucket, _, key = path.partition("://")[2].partition("/")
    with contextlib.suppress(FileNotFoundError), _store(path) as store:
        if key and _is_s3(path):
            from apache_beam.io.aws.clients.s3.messages import GetRequest

            # Beam's own `exists` would retry missing credentials for minutes.
            return bool(store.client.get_object_metadata(GetRequest(bucket, key)))
        return bool(key) and store.exists(path)
    return False


def describe(path: str) -> tuple[int, float]:
    """Its size, and when it was written."""
    with _store(path) as store:
        return store.size(path), store.last_updated(path)


def list_objects(folder: str) -> Iterator[tuple[str, tuple[int, float]]]:
    if _is_s3(folder):
        exists(folder + "/any")  # Fails at once where the listing would retry.
    with contextlib.suppress(FileNotFoundError), _store(folder) as store:
        listing = store.list_files(folder + "/", with_metadata=True)
        yield from (entry for entry in listing if not entry[0].endswith("/"))


def copy_object(source: str, target: str) -> None:
    with _store(source) as store:
        store.copy(source, target)


def move(pairs: Sequence[tuple[str, str]]) -> None:
    with _store(pairs[0][0]):
        _file_systems().rename(*map(list, zip(*pairs, strict=True)))


def delete(paths: Sequence[str]) -> None:
    with _store(paths[0]) as store:
        results = store.delete_files(paths) if _is_s3(paths[0]) else store.delete_batch(paths)
    for path, error in results:
        if error:
            raise DataError(f"{path} cannot be deleted ({error}). Check your rights to the bucket.")
