"""Keeps the frameworks' logs off the terminal."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import TextIO


@contextlib.contextmanager
def frameworks_silenced() -> Iterator[TextIO]:
    """Yields the real standard error. Python's `print` still reaches the real standard output.

    TensorFlow, ML Metadata and pip write straight to the file descriptors, whatever their settings.
    """
    out, err = (
        os.fdopen(os.dup(stream.fileno()), "w", 1, stream.encoding, "backslashreplace")
        for stream in (sys.stdout, sys.stderr)
    )
    with out, err, open(os.devnull, "w") as nowhere:
        for descriptor in (1, 2):
            os.dup2(nowhere.fileno(), descriptor)
        try:
            with contextlib.redirect_stdout(out):
                yield err
        finally:
            sys.stderr.flush()
            os.dup2(out.fileno(), 1)
            os.dup2(err.fileno(), 2)
