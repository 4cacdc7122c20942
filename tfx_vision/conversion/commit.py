"""Changing a dataset folder so that a reader of its manifest sees all of a dataset or none."""

import contextlib
import os
from collections.abc import Collection, Iterable, Sequence

import msgspec
import xxhash

from tfx_vision import storage
from tfx_vision.conversion.jobs import Job, Receipt
from tfx_vision.conversion.shards import checksum_of
from tfx_vision.conversion.workspace import Workspace
from tfx_vision.dataset import Dataset, open_dataset
from tfx_vision.errors import DataError, UsageError
from tfx_vision.schemas.manifest import MANIFEST, REJECTS, SCHEMA, SHARD_FILE, Manifest, Reject
from tfx_vision.storage import File

_EDITED_SCHEMA = "schema.edited.pbtxt"
_FAILED_REJECTS = "rejects.failed.jsonl"


def _shard_folders(out: str) -> dict[str, File]:
    """Every file in the folders that shards go to, by its path below OUT."""
    folders = [out]
    if not storage.is_remote(out):
        names = os.listdir(out) if os.path.isdir(out) else []
        folders = [
            storage.join(out, n) for n in names if n.startswith("Split-") or n in ("facts", "index")
        ]
    return {
        file.path[len(out) + 1 :]: file for folder in folders for file in storage.list_files(folder)
    }


def check_out(workspace: Workspace) -> Manifest | None:
    """The manifest now in OUT. Refuses a folder in which we would overwrite someone's files."""
    out = workspace.out
    ours = storage.exists(workspace.path("owner"))
    manifest = None
    if storage.exists(workspace.final(MANIFEST)):
        try:
            manifest = open_dataset(out).manifest
        except DataError as error:
            raise UsageError(f"{error} Or choose another OUT.") from None
    foreign = [
        n for n in _shard_folders(out) if n.startswith("Split-") and not SHARD_FILE.fullmatch(n)
    ]
    if not (ours or manifest):
        foreign += [name for name in (SCHEMA, REJECTS) if storage.exists(workspace.final(name))]
    if foreign:
        raise UsageError(
            f"{workspace.final(foreign[0])} is not ours, and stands where the dataset goes. "
            "Move it, or choose another OUT."
        )
    return manifest


def claim(workspace: Workspace) -> None:
    storage.write_bytes(workspace.path("owner"), b"tfx-vision\n")


def finished_jobs(workspace: Workspace, jobs: Iterable[Job]) -> dict[str, Receipt]:
    """The receipts of jobs whose files are all there, staged or committed."""
    receipts = {file.path: file for file in storage.list_files(workspace.path("receipts"))}
    present = _shard_folders(workspace.out) | _staged(workspace)
    finished = {}
    for job in jobs:
        if file := receipts.get(workspace.receipt(job.key)):
            with contextlib.suppress(msgspec.DecodeError):
                receipt = msgspec.json.decode(storage.read_bytes(file.path), type=Receipt)
                if _is_whole(receipt, file, job.split, present):
                    finished[job.key] = receipt
    return finished


def discard_receipts(workspace: Workspace, jobs: Iterable[Job]) -> None:
    paths = {workspace.receipt(job.key) for job in jobs}
    storage.delete(
        f.path for f in storage.list_files(workspace.path("receipts")) if f.path in paths
    )


def _is_whole(receipt: Receipt, written: File, split: str, present: dict[str, File]) -> bool:
    for shard in receipt.shards:
        records, *sidecars = (present.get(path) for path in shard.paths(split))
        if records is None or records.size != shard.size or not all(sidecars):
            return False
        if not storage.is_remote(written.path):
            # Ours were all written before the receipt, and moving them keeps their times.
            since = os.stat(written.path).st_mtime_ns
            touched = [f for f in (records, *sidecars) if f and os.stat(f.path).st_mtime_ns > since]
            if touched and (touched != [records] or checksum_of(records.path) != shard.checksum):
                return False
    return True


def _staged(workspace: Workspace) -> dict[str, File]:
    folder = workspace.path("staged")
    return {file.path[len(folder) + 1 :]: file for file in storage.list_files(folder)}


def _lines(rejects: Sequence[Reject]) -> bytes:
    return msgspec.json.Encoder().encode_lines(rejects)


def record_failure(workspace: Workspace, rejects: Sequence[Reject]) -> str:
    """Lists the rejects of a failed run without touching an earlier dataset's list."""
    path = workspace.final(
        _FAILED_REJECTS if storage.exists(workspace.final(MANIFEST)) else REJECTS
    )
    storage.write_bytes(path, _lines(rejects))
    return path


def commit(
    workspace: Workspace,
    manifest: Manifest,
    previous: Manifest | None,
    schema: bytes,
    rejects: Sequence[Reject],
    keys: Collection[str] | None,
) -> Dataset:
    """Moves shards in, writes the manifest, then drops stale shards and receipts not in `keys`."""
    wanted = set(manifest.shard_files())
    storage.move(
        [(file.path, workspace.final(n)) for n, file in _staged(workspace).items() if n in wanted]
    )

    manifest.schema_checksum = xxhash.xxh3_64_hexdigest(schema)
    if previous and storage.exists(workspace.final(SCHEMA)):
        standing = storage.read_bytes(workspace.final(SCHEMA))
        if xxhash.xxh3_64_hexdigest(standing) not in (
            previous.schema_checksum,
            manifest.schema_checksum,
        ):
            storage.write_bytes(workspace.final(_EDITED_SCHEMA), standing)
    storage.write_bytes(workspace.final(SCHEMA), schema)
    storage.write_bytes(workspace.final(REJECTS), _lines(rejects))
    storage.write_bytes(
        workspace.final(MANIFEST), msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"
    )

    stale = [
        f.path
        for n, f in _shard_folders(workspace.out).items()
        if SHARD_FILE.fullmatch(n) and n not in wanted
    ]
    if keys is not None:
        current = set(map(workspace.receipt, keys))
        stale += [
            f.path for f in storage.list_files(workspace.path("receipts")) if f.path not in current
        ]
    if storage.exists(workspace.final(_FAILED_REJECTS)):
        stale.append(workspace.final(_FAILED_REJECTS))
    storage.delete(stale)
    storage.delete_folder(workspace.path("staged"))
    if not storage.is_remote(workspace.out):
        for folder in {os.path.dirname(path) for path in stale}:
            with contextlib.suppress(OSError):
                os.rmdir(folder)
    return Dataset(workspace.out, manifest)


def copy_dataset(dataset: Dataset, out: str) -> Dataset:
    """Commits a copy in another folder, by hard links where the file system has them."""
    workspace = Workspace(storage.absolute(out))
    with workspace.held():
        previous = check_out(workspace)
        claim(workspace)
        present = _shard_folders(workspace.out)
        for name in dataset.manifest.shard_files():
            if name not in present:
                storage.link_or_copy(dataset.file(name), workspace.staged(name))
        schema = storage.read_bytes(dataset.file(SCHEMA))
        return commit(workspace, dataset.manifest, previous, schema, dataset.rejects(), keys=None)
