"""Running the pipeline here, and leaving its results at stable paths."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tfx.orchestration.local.local_dag_runner import LocalDagRunner
from tfx.utils import path_utils

from tfx_vision import storage
from tfx_vision.components.report import REPORT
from tfx_vision.components.validator import ValidationFailed, read_verdict
from tfx_vision.console import say
from tfx_vision.conversion.commit import copy_dataset
from tfx_vision.conversion.workspace import Workspace
from tfx_vision.dataset import Dataset, open_dataset
from tfx_vision.errors import DataError, UsageError
from tfx_vision.machine import WORKERS_VARIABLE
from tfx_vision.pipelines import history
from tfx_vision.pipelines.assembly import Path, create_pipeline, pipeline_root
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
        if os.path.isdir(pipeline_root(workspace.out)):
            history.forget_damaged(workspace.out)
        try:
            LocalDagRunner().run(pipeline)
        except ValidationFailed as failure:
            _publish_data(workspace, history.latest_run(workspace.out)[0])
            raise DataError(f"{failure}\n{_untrained(workspace)}") from None
        except Exception:
            if "report" in (uris := history.latest_run(workspace.out)[0]):
                _publish_data(workspace, uris)
                say(_untrained(workspace))
            raise
        uris, cached = history.latest_run(workspace.out)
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


def _untrained(workspace: Workspace) -> str:
    model = workspace.final(_MODEL)
    stale = f", so {model} is from an earlier run" if os.path.exists(model) else ""
    return f"Nothing was trained{stale}. The data's report is {workspace.final(REPORT)}"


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
    with workspace.held():
        return history.delete_superseded(workspace.out)
