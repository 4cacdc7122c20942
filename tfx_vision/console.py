"""Progress messages and bars. They are silent unless a command or the caller turns them on."""

import contextlib
from collections.abc import Iterator
from typing import Any, TextIO

from tqdm import tqdm

_streams: list[TextIO] = []


@contextlib.contextmanager
def reporting(stream: TextIO) -> Iterator[None]:
    _streams.append(stream)
    try:
        yield
    finally:
        _streams.pop()


def say(text: str) -> None:
    if _streams:
        print(text, file=_streams[-1], flush=True)


class _LoggedBar(tqdm):
    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        # tqdm displays an empty message to erase itself.
        if msg is None:
            print(self, file=self.fp, flush=True)


def progress_bar(title: str, total: float, **options: Any) -> Any:
    """Appears once work has taken a second. In a log file it adds a line only now and then."""
    stream = _streams[-1] if _streams else None
    is_terminal = stream is not None and stream.isatty()
    pause = 0.2 if is_terminal else 20
    return (tqdm if is_terminal else _LoggedBar)(
        desc=title, total=total, file=stream, disable=stream is None, leave=False,
        delay=max(pause, 1), mininterval=pause, miniters=0, **options,
    )  # fmt: skip


def readable_size(size: float) -> str:
    return tqdm.format_sizeof(size, "B")
