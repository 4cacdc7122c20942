"""The entry point: parse, run one command, and turn its errors into an exit status."""

import contextlib
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from tfx_vision.cli.arguments import parse
from tfx_vision.errors import VisionError

_INTERRUPTED = 130
_TRAINING_COMMANDS = ("run", "demo")


def _execute(argv: Sequence[str]) -> int:
    args = parse(argv)
    if args.version:
        from importlib.metadata import version

        print(f"tfx-vision {version('tfx-vision')}")
        return 0
    if args.command not in _TRAINING_COMMANDS:
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
    from tfx_vision.cli import commands
    from tfx_vision.cli.quiet import frameworks_silenced
    from tfx_vision.console import reporting

    with (
        contextlib.nullcontext(sys.stderr) if args.verbose else frameworks_silenced() as stream,
        reporting(stream),
    ):
        return getattr(commands, args.command)(args)


def main(argv: Sequence[str] | None = None) -> NoReturn:
    try:
        status = _execute(sys.argv[1:] if argv is None else argv)
    except VisionError as error:
        status = error.exit_status
        print(f"{'error: ' if status else ''}{error}", file=sys.stderr)
    except OSError as error:
        status = 1
        print(f"error: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("\nInterrupted. Run the same command to resume.", file=sys.stderr, flush=True)
        # Beam's threads would hold the process until their work ended.
        os._exit(_INTERRUPTED)
    sys.exit(status)
