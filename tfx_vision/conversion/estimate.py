"""How large the output will be, from converting the start of a few sources."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Sequence
from typing import NamedTuple

from tfx_vision import storage
from tfx_vision.console import readable_size
from tfx_vision.conversion.converter import Log, Recipe, blaming, converter_class
from tfx_vision.errors import BadItem, DataError
from tfx_vision.layouts.base import Item
from tfx_vision.schemas.tasks import get_task
from tfx_vision.schemas.wire import encode_examples

# Storing compressed video as raw pixels multiplies its size by a few hundred.
_UNHEARD_OF_GROWTH = 1000


class Estimate(NamedTuple):
    records: int
    size: int


def estimate(recipe: Recipe, items: Sequence[Item], probes: int) -> Estimate:
    converter = converter_class(recipe.task)(recipe)
    record = get_task(recipe.task).record(converter.options)
    # Evenly spaced by size, so that the sample is typical of both the count and the bytes.
    by_size = sorted(items, key=lambda item: item.size)
    probes = min(probes, len(items))
    sample = [by_size[(2 * place + 1) * len(items) // (2 * probes)] for place in range(probes)]
    records = size = 0.0
    with converter.resources:
        for item in sample:
            with contextlib.suppress(BadItem), blaming(item.main_path):
                for values in itertools.islice(converter.records(item, Log(item)), 1):
                    count = max(converter.expected_records(item), 1)
                    records += count
                    size += count * sum(map(len, *encode_examples(record, [values])))
    by_count = len(items) / max(probes, 1)
    by_bytes = sum(item.size for item in items) / max(sum(item.size for item in sample), 1)
    one_each = all(converter.work_per_byte == 1 and len(item.files) < 4 for item in sample)
    scale = by_count if one_each else by_bytes
    return Estimate(round(records * scale), round(size * scale))


def require_space(recipe: Recipe, items: Sequence[Item], out: str) -> None:
    if storage.is_remote(out) or not items:
        return
    free = shutil.disk_usage(out if os.path.exists(out) else os.path.dirname(out)).free
    if sum(item.size for item in items) * _UNHEARD_OF_GROWTH < free:
        return
    # One probe settles the usual case. A refusal rests on many.
    for probes, margin in ((1, 50), (32, 1)):
        needed = estimate(recipe, items, probes).size
        if 0 < needed * margin <= free:
            return
    if needed > free:
        raise DataError(
            f"The output needs about {readable_size(needed)}, "
            f"and {out} has {readable_size(free)} free. "
            "Make room, or store less with --max-side, --frame-step or --quality."
        )
