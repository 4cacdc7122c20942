"""The command line, with flags derived from the option declarations."""

import argparse
import difflib
import shlex
from collections.abc import Sequence
from typing import Any

from tfx_vision.errors import UsageError
from tfx_vision.schemas.options import Options, describe_options, flag, split_options
from tfx_vision.schemas.tasks import TASK_NAMES, get_task
from tfx_vision.schemas.training import ClusterOptions, TrainingOptions

_CONVERTING = {
    "convert": ("raw data to a dataset folder", ()),
    "run": ("the whole TFX pipeline, locally", (TrainingOptions,)),
    "compile": ("that pipeline as a Kubeflow or Vertex AI spec", (TrainingOptions, ClusterOptions)),
}
_TITLES = {TrainingOptions: "training options", ClusterOptions: "cluster options"}
_OPTION = "option:"


def _add_options(parser: argparse.ArgumentParser, kind: Any) -> None:
    group = parser.add_argument_group(_TITLES.get(kind, "conversion options"))
    for option in describe_options(kind):
        settings: dict[str, Any] = {"dest": _OPTION + option.name, "default": argparse.SUPPRESS}
        if option.value:
            settings["metavar"] = option.value
            settings["nargs"] = "+" if option.name in ("size", "crop") else None
        else:
            settings["action"] = "store_true"
        usual = f" (default: {option.default})" if option.default else ""
        group.add_argument(flag(option.name), help=option.meaning + usual, **settings)


def build_parser(task: str | None) -> argparse.ArgumentParser:
    """A command's flags depend on its task, so only the named task's are added."""
    parser = argparse.ArgumentParser(
        prog="tfx-vision",
        description="Raw vision data in; validated TFRecords and GPU-ready batches out.",
        epilog=(
            f"Tasks: {', '.join(TASK_NAMES)}. "
            "`tfx-vision convert TASK --help` lists a task's options."
        ),
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    parser.add_argument(
        "--verbose", action="store_true", help="show TensorFlow's, Beam's and TFX's logs"
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, **more: Any) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name,
            help=summary,
            description=summary[0].upper() + summary[1:] + ".",
            allow_abbrev=False,
            **more,
        )
        sub.add_argument(
            "--verbose",
            action="store_true",
            default=argparse.SUPPRESS,
            help="show the frameworks' logs",
        )
        return sub

    demo = command("demo", "generate sample data and run the whole pipeline on it")
    demo.add_argument(
        "task",
        nargs="?",
        default="triplets",
        choices=TASK_NAMES,
        metavar="TASK",
        help=", ".join(TASK_NAMES),
    )
    demo.add_argument("--out", metavar="DIR", help="where to work (default: tfx-vision-demo/TASK)")

    for name, (summary, extra) in _CONVERTING.items():
        sub = command(
            name,
            summary,
            usage="%(prog)s TASK INPUT OUT [options] [-- BEAM_ARGS]",
            epilog=None if task else "Name a TASK to see its own options too.",
        )
        sub.add_argument("task", choices=TASK_NAMES, metavar="TASK", help=", ".join(TASK_NAMES))
        sub.add_argument("input", metavar="INPUT", help="the folder or annotation file to read")
        sub.add_argument("out", metavar="OUT", help="the folder to write")
        sub.add_argument(
            "--config", metavar="FILE.yaml", help="any options, from a file; flags win"
        )
        if name != "compile":
            sub.add_argument(
                "--dry-run",
                action="store_true",
                help="print the layout, counts, splits and size; write nothing",
            )
        for kind in (get_task(task).options if task else Options, *extra):
            _add_options(sub, kind)

    inspect = command("inspect", "print what a dataset holds")
    validate = command("validate", "check a dataset; exit status 1 if it fails")
    report = command("report", "write a dataset's HTML report")
    for sub in (inspect, validate, report):
        sub.add_argument("dataset", metavar="DATASET", help="a dataset folder, or the OUT of run")
    for sub in (validate, report):
        sub.add_argument("--schema", metavar="FILE", help="an edited schema to validate against")
        sub.add_argument("--baseline", metavar="DATASET", help="a dataset to measure drift from")
        sub.add_argument("--strict", action="store_true", help="fail on warnings too")
    for sub in (inspect, validate):
        sub.add_argument("--json", action="store_true", help="print JSON")
    report.add_argument("--output", metavar="FILE.html", required=True, help="where to write it")
    command("prune", "delete the superseded artifacts of earlier runs").add_argument(
        "out", metavar="OUT", help="the OUT of run"
    )
    return parser


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Besides the usual attributes, the result has `options` and `beam_args`."""
    ours = list(argv[: argv.index("--")] if "--" in argv else argv)
    parser = build_parser(next((word for word in ours if word in TASK_NAMES), None))
    args, unknown = parser.parse_known_args(ours)
    if unknown:
        raise UsageError(_not_understood(args, unknown[0]))
    if not (args.command or args.version):
        parser.print_help()
        parser.exit(2)
    flags = {
        key.removeprefix(_OPTION): value
        for key, value in vars(args).items()
        if key.startswith(_OPTION)
    }
    flags = {
        name: "x".join(value) if isinstance(value, list) else value for name, value in flags.items()
    }
    args.options = (_read_config(args.config) if getattr(args, "config", None) else {}) | flags
    configured = args.options.pop("beam_args", None) or []
    args.beam_args = list(argv[len(ours) + 1 :]) or (
        shlex.split(configured) if isinstance(configured, str) else configured
    )
    # One file can serve convert, run and compile.
    if args.command != "compile":
        args.options = split_options(ClusterOptions, args.options)[1]
    if args.command == "convert":
        args.options = split_options(TrainingOptions, args.options)[1]
    return args


def _not_understood(args: argparse.Namespace, word: str) -> str:
    name = word.partition("=")[0]
    line = " ".join(filter(None, ["tfx-vision", args.command, getattr(args, "task", None)]))
    remedy = f"`{line} --help` lists what it takes."
    if args.command in _CONVERTING and name.startswith("--"):
        kinds = (get_task(args.task).options, *_CONVERTING[args.command][1])
        flags = [flag(option) for kind in kinds for option in kind.__struct_fields__]
        if name in ("--size", "--crop"):
            remedy = "To resize what is stored, give --height and --width, or --max-side."
        elif close := difflib.get_close_matches(name, flags, 1, 0.75):
            remedy = f"Did you mean {close[0]}?"
        else:
            remedy += " Beam's arguments go after --."
    return f"`{line}` does not take {name}. {remedy}"


def _read_config(path: str) -> dict[str, Any]:
    import yaml

    try:
        with open(path, "rb") as file:
            config = yaml.safe_load(file) or {}
    except (OSError, yaml.YAMLError) as error:
        raise UsageError(f"--config {path} cannot be read: {error}") from None
    if not isinstance(config, dict):
        raise UsageError(f"--config {path} should hold `option: value` lines")
    return {str(key).lstrip("-").replace("-", "_"): value for key, value in config.items()}
