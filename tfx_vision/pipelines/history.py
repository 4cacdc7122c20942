"""What the metadata store of a local run says of earlier runs, and forgetting their artifacts."""

import os
from typing import Any

from ml_metadata.proto import metadata_store_pb2
from tfx.orchestration import metadata

from tfx_vision import storage
from tfx_vision.dataset import open_dataset
from tfx_vision.errors import VisionError
from tfx_vision.pipelines.assembly import metadata_config, pipeline_root
from tfx_vision.schemas.manifest import MANIFEST, REJECTS, SCHEMA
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
        stale = [
            artifact
            for artifact in connection.store.get_artifacts()
            if artifact.id not in kept
            and artifact.uri.startswith(pipeline_root(out) + "/")
            and (artifact.state != _DELETED or os.path.isdir(artifact.uri))
        ]
        # The store first: it must never offer the cache a folder that is half gone.
        _forget(connection.store, stale)
    for artifact in stale:
        storage.delete_folder(artifact.uri)
    return len(stale)


def forget_damaged(out: str) -> None:
    """The cache would hand on a dataset, and its verdict, whatever had happened to its files."""
    with metadata.Metadata(metadata_config(out)) as connection:
        damaged = [
            artifact
            for artifact in connection.store.get_artifacts_by_type("Examples")
            if artifact.state != _DELETED
            and os.path.basename(os.path.dirname(artifact.uri)) == "examples"
            and _is_damaged(artifact.uri)
        ]
        _forget(connection.store, damaged)


def _is_damaged(folder: str) -> bool:
    try:
        dataset = open_dataset(folder)
        names = (MANIFEST, SCHEMA, REJECTS, *dataset.manifest.shard_files())
        committed, *times = (os.stat(dataset.file(name)).st_mtime_ns for name in names)
    except (VisionError, FileNotFoundError):
        return True
    return max(times) > committed and any(
        any(check_shards(dataset, split)) for split in dataset.counts
    )


def _forget(store: Any, artifacts: list[Any]) -> None:
    for artifact in artifacts:
        artifact.state = _DELETED
    store.put_artifacts(artifacts)
