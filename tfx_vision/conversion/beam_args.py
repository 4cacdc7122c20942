"""Beam's arguments: which runner they name, and how our package reaches its workers."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from tfx_vision import storage
from tfx_vision.errors import UsageError

# DirectRunner's own engine. Unnamed, Beam first tries to download Prism.
IN_PROCESS_RUNNER = "apache_beam.runners.portability.fn_api_runner.FnApiRunner"
_DEPENDENCY_FLAGS = ("setup_file", "sdk_container_image", "extra_package", "extra_packages")


def flag_value(beam_args: Sequence[str], name: str) -> str | None:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument(f"--{name}", nargs="?", const="true")
    return getattr(parser.parse_known_args(beam_args)[0], name)


def _runner(beam_args: Sequence[str]) -> str:
    name = flag_value(beam_args, "runner") or "direct"
    return name.rpartition(".")[2].lower().removesuffix("runner")


def is_local(beam_args: Sequence[str]) -> bool:
    return _runner(beam_args) in ("direct", "fnapi")


def is_dataflow(beam_args: Sequence[str]) -> bool:
    return _runner(beam_args) == "dataflow"


def with_package(beam_args: Sequence[str], image: str | None = None) -> list[str]:
    """Adds what puts tfx-vision on Dataflow's workers, unless the user already has."""
    if not is_dataflow(beam_args) or any(flag_value(beam_args, name) for name in _DEPENDENCY_FLAGS):
        return list(beam_args)
    if image:
        return [*beam_args, f"--sdk_container_image={image}", "--sdk_location=container"]
    checkout = Path(__file__).parents[2]
    if (checkout / "setup.py").exists() and (checkout / "pyproject.toml").exists():
        return [*beam_args, f"--setup_file={checkout / 'setup.py'}"]
    raise UsageError(
        "Dataflow's workers need tfx-vision. Build the project's Dockerfile and add "
        "--sdk_container_image=IMAGE to the Beam arguments, or run from a checkout."
    )


def require_reachable(beam_args: Sequence[str], paths: Sequence[str]) -> None:
    if is_dataflow(beam_args) and not flag_value(beam_args, "dry_run"):
        for path in paths:
            if not storage.is_remote(path):
                raise UsageError(f"Dataflow's workers cannot reach {path}. Give a gs:// path.")
