"""The check for the optional TFX install."""

import importlib.util

from tfx_vision.errors import UsageError


class MissingExtra(UsageError, ImportError):
    pass


def require_tfx(what: str) -> None:
    if not all(map(importlib.util.find_spec, ("tfx", "tensorflow_data_validation"))):
        raise MissingExtra(
            f"{what} needs the tfx extra. In a checkout, run `make install`, or "
            'with g++, `uv pip install ".[tfx]"`. TFX needs x86-64 Linux: Python 3.10 to 3.13 on '
            "glibc 2.39 or later (Ubuntu 24.04, Debian 13), or Python 3.10 on older systems. "
            "convert, inspect and input_fn work without it."
        )
