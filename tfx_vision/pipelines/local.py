"""Running the pipeline here, and leaving its results at stable paths."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ml_metadata.proto import metadata_store_pb2
from tfx.orchestration import metadata
from tfx.orchestration.local.local_dag_runner import LocalDagRunner
from tfx.utils import path_utils

from tfx_vision import storage
from tfx_vision.components.report import REPORT
from tfx_vision.components.validator import ValidationFailed, read_verdict
from tfx_vision.conversion.commit import copy_dataset
from tfx_vision.conversion.workspace import Workspace
from tfx_vision.dataset import Dataset, open_dataset
from tfx_vision.errors import DataError, UsageError
from tfx_vision.machine import WORKERS_VARIABLE
from tfx_vision.pipelines.assembly import Path, create_pipeline, metadata_config, pipeline_root
from tfx_vision.schemas.options import Options, parse_options
from tfx_vision.schemas.training import METRICS
from tfx_vision.validation.anomalies import Verdict

_MODEL = "model"
_OWNER = "runs-here"


@dataclass(frozen=True)
class RunResult:
    dataset: Dataset
    verdict: Verdict
    report: str
    model: str
    logs: str
    metrics: dict[str, Any]
    """Empty unless our own `run_fn` trained."""
    cached: list[str]
    """The steps that TFX did not have to run again."""


def run(
    task: str,
    input: Path,
    out: Path,
    *,
    beam_args: Sequence[str] = (),
    workers: int | None = None,
    **options: Any,
) -> RunResult:
    """Leaves OUT/dataset, OUT/report.html and OUT/model. Raises DataError if validation fails."""
    workspace = Workspace(storage.absolute(out))
    if storage.is_remote(workspace.out):
        raise UsageError(
            "run keeps its metadata in SQLite, so OUT must be a local folder. For a bucket, "
            "use compile."
        )
    parse_options(Options, {"workers": workers})
    pipeline = create_pipeline(task, input, workspace.out, beam_args=beam_args, **options)
    _require_free(workspace)
    with workspace.held(), _with_workers(workers):
        storage.write_bytes(workspace.path(_OWNER), b"")
        try:
            LocalDagRunner().run(pipeline)
        except ValidationFailed as failure:
            _publish_data(workspace, _latest_run(workspace.out)[0])
            model = workspace.final(_MODEL)
            stale = f", so {model} is from an earlier run" if os.path.exists(model) else ""
            raise DataError(
                f"{failure}\nNothing was trained{stale}. "
                f"The report shows more: {workspace.final(REPORT)}"
            ) from None
        uris, cached = _latest_run(workspace.out)
        dataset = _publish_data(workspace, uris)
        _publish_model(workspace, path_utils.serving_model_dir(uris["model"]))
    metrics_file = storage.join(uris["model_run"], METRICS)
    metrics = json.loads(storage.read_bytes(metrics_file)) if storage.exists(metrics_file) else {}
    verdict = read_verdict(uris["anomalies"])
    return RunResult(
        dataset,
        verdict,
        workspace.final(REPORT),
        workspace.final(_MODEL),
        uris["model_run"],
        metrics,
        cached,
    )


def _require_free(workspace: Workspace) -> None:
    if not storage.exists(workspace.path(_OWNER)):
        for path in (
            workspace.final(_MODEL),
            workspace.final(REPORT),
            pipeline_root(workspace.out),
        ):
            if storage.stat(path) or any(storage.list_files(path)):
                raise UsageError(
                    f"{path} is not ours, and stands where our output goes. Move it, "
                    "or choose another OUT."
                )


@contextlib.contextmanager
def _with_workers(workers: int | None) -> Iterator[None]:
    before = os.environ.get(WORKERS_VARIABLE, "")
    os.environ[WORKERS_VARIABLE] = str(workers or before)
    try:
        yield
    finally:
        os.environ[WORKERS_VARIABLE] = before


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


def _latest_run(out: str) -> tuple[dict[str, str], list[str]]:
    with metadata.Metadata(metadata_config(out)) as connection:
        store = connection.store
        latest = _runs(store)[0]
        executions = store.get_executions_by_context(latest.id)
        kinds = [
            e.type_id
            for e in executions
            if e.last_known_state == metadata_store_pb2.Execution.CACHED
        ]
        cached = [kind.name.rpartition(".")[2] for kind in store.get_execution_types_by_id(kinds)]
        return {key: artifact.uri for key, artifact in _outputs(store, latest).items()}, cached


def _publish_data(workspace: Workspace, uris: dict[str, str]) -> Dataset:
    storage.write_bytes(
        workspace.final(REPORT), storage.read_bytes(storage.join(uris["report"], REPORT))
    )
    # After a cache hit, the folder may be gone or hold another run's dataset.
    return copy_dataset(open_dataset(uris["examples"]), workspace.final("dataset"))


def _publish_model(workspace: Workspace, saved_model: str) -> None:
    new, old, final = workspace.scratch("new"), workspace.scratch("old"), workspace.final(_MODEL)
    if not os.path.isdir(saved_model):
        raise DataError(
            "run_fn saved no model. It should write a SavedModel to fn_args.serving_model_dir."
        )
    shutil.copytree(saved_model, new)
    storage.move([(final, old)] * os.path.exists(final) + [(new, final)])


def prune(out: Path) -> int:
    """Deletes the artifacts that neither the last run nor the last model uses, and counts them."""
    workspace = Workspace(storage.absolute(out))
    if not storage.exists(workspace.path(_OWNER)):
        raise UsageError(f"{workspace.out} is not the OUT of `tfx-vision run`.")
    root = pipeline_root(workspace.out)
    with workspace.held(), metadata.Metadata(metadata_config(workspace.out)) as connection:
        kept: set[int] = set()
        for context in _runs(connection.store):
            outputs = _outputs(connection.store, context)
            if not kept or "model" in outputs:
                kept |= {artifact.id for artifact in outputs.values()}
            if "model" in outputs:
                break
        deleted = metadata_store_pb2.Artifact.DELETED
        stale = [
            artifact
            for artifact in connection.store.get_artifacts()
            if artifact.id not in kept
            and artifact.state != deleted
            and artifact.uri.startswith(root + "/")
        ]
        for artifact in stale:
            artifact.state = deleted
        # The store first: it must never offer the cache a folder that is half gone.
        connection.store.put_artifacts(stale)
        for artifact in stale:
            storage.delete_folder(artifact.uri)
    return len(stale)
