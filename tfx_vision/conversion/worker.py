"""One job on one worker: decode, encode and stream its shards, then leave a receipt."""

import contextlib
from collections.abc import Generator
from typing import Any

import msgspec

from tfx_vision import storage
from tfx_vision.conversion.converter import Converter, Log, Recipe, blaming, converter_class
from tfx_vision.conversion.jobs import Job, Receipt
from tfx_vision.conversion.lanes import Meter
from tfx_vision.conversion.shards import ShardWriter
from tfx_vision.conversion.workspace import Workspace
from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Item
from tfx_vision.schemas.fields import Values
from tfx_vision.schemas.tasks import get_task

# A larger source shows progress while it converts, which costs a look at its header.
_LARGE_ITEM_BYTES = 1 << 24


def records_of(converter: Converter[Any], item: Item, log: Log) -> Generator[Values, None, None]:
    with blaming(item.main_path):
        yield from converter.records(item, log)


def run_job(workspace: Workspace, payload: bytes, meter: Meter) -> None:
    job = msgspec.msgpack.decode(payload, type=Job)
    if storage.exists(workspace.receipt(job.key)):
        return  # A retried lane skips what it had finished.
    recipe = msgspec.msgpack.decode(storage.read_bytes(workspace.scratch("recipe")), type=Recipe)
    converter = converter_class(recipe.task)(recipe, job.threads)
    record = get_task(recipe.task).record(converter.options)
    converter.expect(job.items)
    receipt = Receipt()
    with converter.resources, ShardWriter(workspace, record, job.split, job.prefix) as writer:
        for item in job.items:
            _write_item(item, converter, writer, meter, receipt)
    receipt.shards, receipt.statistics = writer.shards, writer.statistics
    storage.write_bytes(workspace.receipt(job.key), msgspec.json.encode(receipt))


def _write_item(
    item: Item, converter: Converter[Any], writer: ShardWriter, meter: Meter, receipt: Receipt
) -> None:
    record, log = writer.record, Log(item)
    written, examples, step = 0, set(), 0.0
    try:
        if item.size > _LARGE_ITEM_BYTES:
            with blaming(item.main_path):
                step = item.size / max(converter.expected_records(item), 1)
        with contextlib.closing(records_of(converter, item, log)) as records:
            for values in records:
                writer.write(values)
                written += 1
                if record.index:
                    examples.add(values[record.index[0].key])
                meter.advance(min(step, max(item.size - step * (written - 1), 0)), records=1)
    except BadItem as error:
        kept = f"partial, the {written} records before the fault were kept: " if written else ""
        units = 1 if written else max(item.units - len(log.problems), 1)
        log.reject(f"{kept}{error}", path=error.path, partial=written > 0, units=units)
    receipt.examples += len(examples) if record.index else written
    receipt.problems += log.problems
    receipt.barren += [] if written else [item.id]
    for what, count in log.counts.items():
        if count:
            receipt.counts[what] = receipt.counts.get(what, 0) + count
    meter.advance(max(item.size - step * written, 0), bad=sum(p.units for p in log.problems))
