"""What the metadata store of a local run says of earlier runs, and forgetting their artifacts."""

import os
from typing import Any

from ml_metadata.proto import metadata_store_pb2
from tfx.orchestration import metadata

from tfx_vision import storage
from tfx_vision.dataset import open_dataset
from tfx_vision.errors import VisionError
from tfx_vision.pipelines.assembly import metadata_config, pipeline_root
from tfx_vision.schemas.manifest import MANIFEST
from tfx_vision.validation.integrity import check_shards

_DELETED = metadata_store_pb2.Artifact.DELETED


def _outputs(store: Any, context: Any) -> dict[str, Any]:
    """A run's output artifacts by key, cached ones included."""
    executions = store.get_executions_by_context(context.id)
    events = store.get_events_by_execution_ids([execution.id for execution in executions])
    keys = {
        e.artifact_id: e.path.steps[0].key
        for e in events
        if e.type == metadata_store_pb2.Event.OUTPUT
    }
    return {keys[artifact.id]: artifact for artifact in store.get_artifacts_by_id(list(keys))}


def _runs(store: Any) -> list[Any]:
    """Newest first."""
    return sorted(store.get_contexts_by_type("pipeline_run"), key=lambda context: -context.id)


def latest_run(out: str) -> tuple[dict[str, str], list[str]]:
    with metadata.Metadata(metadata_config(out)) as connection:
        store = connection.store
        if (latest := next(iter(_runs(store)), None)) is None:
            return {}, []
        executions = store.get_executions_by_context(latest.id)
        kinds = [
            e.type_id
            for e in executions
            if e.last_known_state == metadata_store_pb2.Execution.CACHED
        ]
        cached = [kind.name.rpartition(".")[2] for kind in store.get_execution_types_by_id(kinds)]
        return {key: artifact.uri for key, artifact in _outputs(store, latest).items()}, cached


def delete_superseded(out: str) -> int:
    with metadata.Metadata(metadata_config(out)) as connection:
        kept: set[int] = set()
        for context in _runs(connection.store):
            outputs = _outputs(connection.store, context)
            if not kept or "model" in outputs:
                kept |= {artifact.id for artifact in outputs.values()}
            if "model" in outputs:
                break
        stale = [each for each in _standing(connection.store, out) if each.id not in kept]
        _delete(connection.store, stale)
    return len(stale)


def delete_damaged(out: str) -> None:
    """The cache would hand on a dataset, and its verdict, whatever had happened to its files."""
    with metadata.Metadata(metadata_config(out)) as connection:
        _delete(
            connection.store, [a for a in _standing(connection.store, out) if _is_damaged(a.uri)]
        )


def _is_damaged(folder: str) -> bool:
    manifest = storage.join(folder, MANIFEST)
    if not os.path.exists(manifest):
        return False
    try:
        dataset, committed = open_dataset(folder), os.stat(manifest).st_mtime_ns
        times = (os.stat(dataset.file(name)).st_mtime_ns for name in dataset.manifest.shard_files())
        is_touched = max(times) > committed
    except (VisionError, FileNotFoundError):
        return True
    return is_touched and any(any(check_shards(dataset, split)) for split in dataset.counts)


def _standing(store: Any, out: str) -> list[Any]:
    root = pipeline_root(out) + "/"
    return [a for a in store.get_artifacts() if a.state != _DELETED and a.uri.startswith(root)]


def _delete(store: Any, artifacts: list[Any]) -> None:
    for artifact in artifacts:
        artifact.state = _DELETED
    # The store first: it must never offer the cache a folder that is half gone.
    store.put_artifacts(artifacts)
    for artifact in artifacts:
        storage.delete_folder(artifact.uri)
