"""List and annotation files, as people save them."""

import re
from collections.abc import Iterator

from tfx_vision import storage
from tfx_vision.errors import BadItem
from tfx_vision.limits import MAX_ANNOTATION_BYTES
from tfx_vision.storage import File


def read_annotation(file: File) -> bytes:
    if file.size > MAX_ANNOTATION_BYTES:
        raise BadItem(
            f"is over the limit of {MAX_ANNOTATION_BYTES >> 30} GiB for an annotation file; "
            "convert it in parts, which `input_fn` reads as one",
            file.path,
        )
    return storage.read_bytes(file.path)


def read_text(file: File) -> str:
    from bs4.dammit import UnicodeDammit  # Slow to import, and few workers need it.

    text = UnicodeDammit(read_annotation(file), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise BadItem("is not plain text; save it as UTF-8 text or CSV", file.path)
    return text


def read_lines(file: File) -> Iterator[tuple[int, str]]:
    """The lines that hold more than separators, stripped, each with its number."""
    for number, line in enumerate(re.split(r"\r\n|\r|\n", read_text(file)), 1):
        if line.strip(' \t,;"'):
            yield number, line.strip()


def read_names(file: File) -> list[str]:
    return [line for _, line in read_lines(file)]
