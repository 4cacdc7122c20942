"""The stock Trainer, with our `run_fn` by default and checkpoints that outlive a retry."""

import contextlib
import io
import json
import posixpath
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from typing import Any

import msgspec
import xxhash
from tfx import components
from tfx.components.trainer import executor
from tfx.dsl.components.base import executor_spec
from tfx.utils import import_utils

from tfx_vision import storage
from tfx_vision.components.executors import Artifacts, Properties, dataset_of, require_train, uri_of
from tfx_vision.console import say

_OUR_FUNCTION = "tfx_vision.models.training.run_fn"
EMBEDDED_RUN_FN = f"{__name__}.run_embedded"


def run_embedded(fn_args: Any) -> None:
    """Runs the `run_fn` of a module whose text came inside the pipeline spec."""
    with tempfile.TemporaryDirectory() as folder:
        path = storage.join(folder, "user_module.py")
        storage.write_bytes(path, fn_args.custom_config.pop("module_source").encode())
        import_utils.import_func_from_source(path, "run_fn")(fn_args)


@contextlib.contextmanager
def _imported_afresh(module_path: str | None) -> Iterator[None]:
    """TFX reloads the module file, but would keep its neighbours as an earlier run had them."""
    names = []
    if wheel := (module_path or "").partition("@")[2]:
        members = zipfile.ZipFile(io.BytesIO(storage.read_bytes(wheel))).namelist()
        names = [member.removesuffix(".py") for member in members if "/" not in member]
    earlier = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    try:
        yield
    finally:
        sys.modules.update(earlier)


class Executor(executor.GenericExecutor):
    def Do(
        self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: Properties
    ) -> None:
        with _imported_afresh(exec_properties.get("module_path")):
            super().Do(input_dict, output_dict, exec_properties)

    def _GetFnArgs(
        self, input_dict: Artifacts, output_dict: Artifacts, exec_properties: Properties
    ) -> Any:
        say("Training")
        datasets = [dataset_of(examples.uri) for examples in input_dict["examples"]]
        train_args, eval_args = (
            json.loads(exec_properties[key]) for key in ("train_args", "eval_args")
        )
        if not train_args.get("splits"):
            require_train(datasets)
        lacks_eval = not eval_args.get("splits") and any(
            "eval" not in dataset.counts for dataset in datasets
        )
        if lacks_eval:
            # TFX insists on some split to evaluate.
            exec_properties = exec_properties | {
                "eval_args": json.dumps({"splits": train_args.get("splits") or ["train"]})
            }
        fn_args = super()._GetFnArgs(input_dict, output_dict, exec_properties)
        fn_args.eval_files = [] if lacks_eval else fn_args.eval_files

        # A retry gets new output folders. This one depends only on what is trained, and how.
        settings = json.dumps([exec_properties, fn_args.base_model], sort_keys=True, default=str)
        digest = xxhash.xxh3_64_hexdigest(
            msgspec.json.encode([settings, [d.manifest for d in datasets]])
        )
        component_folder = posixpath.dirname(
            posixpath.dirname(uri_of(output_dict, "model").rstrip("/"))
        )
        fn_args.custom_config = {
            "checkpoint_dir": storage.join(component_folder, "checkpoints", digest),
            **(fn_args.custom_config or {}),
        }
        return fn_args


class VisionTrainer(components.Trainer):
    """Trains the task's reference model, unless it is given a `module_file` or `run_fn`."""

    EXECUTOR_SPEC = executor_spec.ExecutorClassSpec(Executor)

    def __init__(
        self, examples: Any = None, *, module_file: Any = None, run_fn: Any = None, **stock: Any
    ) -> None:
        super().__init__(
            examples=examples,
            module_file=module_file,
            run_fn=run_fn or (None if module_file else _OUR_FUNCTION),
            **stock,
        )
