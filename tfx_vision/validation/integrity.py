"""Whether the files in a dataset folder are the ones that its manifest lists."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from tfx_vision import storage
from tfx_vision.conversion.shards import checksum_of, parse_index
from tfx_vision.dataset import Dataset
from tfx_vision.errors import BadItem
from tfx_vision.schemas.manifest import Shard
from tfx_vision.schemas.wire import read_records
from tfx_vision.validation.anomalies import Anomaly, Offender
from tfx_vision.validation.facts import MOST_OFFENDERS

_READERS = 8


def _count(path: str) -> int | None:
    try:
        with storage.open_read(path) as stream:
            return sum(1 for _ in read_records(stream))
    except BadItem:
        return None


def _fault(dataset: Dataset, split: str, shard: Shard) -> tuple[str, str] | None:
    records, facts, index = paths = [dataset.file(name) for name in shard.paths(split)]
    files = [storage.stat(path) for path in paths]
    if None in files:
        return paths[files.index(None)], "missing"
    checksum = checksum_of(records)
    for path in (facts,) if checksum == shard.checksum else (records,):
        count = _count(path)
        if count not in (None, shard.records):
            return path, f"{count} records, not {shard.records}"
        if count is None or path == records:
            return (
                path,
                "damaged" if path == facts else f"checksum {checksum}, not {shard.checksum}",
            )
    table = parse_index(storage.read_bytes(index), shard, dataset.record)
    return (index, "damaged") if table is None else None


def check_shards(dataset: Dataset, split: str) -> Iterator[Anomaly]:
    shards = dataset.split(split).shards
    with ThreadPoolExecutor(_READERS) as pool:
        faults = list(filter(None, pool.map(lambda shard: _fault(dataset, split, shard), shards)))
    listed = {dataset.file(shard.records_path(split)) for shard in shards}
    # Stock TFX components read every file in the folder, whatever the manifest says.
    present = storage.list_files(dataset.file(f"Split-{split}"))
    faults += [(file.path, "not in the manifest") for file in present if file.path not in listed]
    if faults:
        offenders = [Offender(split, None, path, fault) for path, fault in faults[:MOST_OFFENDERS]]
        description = "Shard files differ from the manifest. Convert again to restore them."
        yield Anomaly("shards", "error", split, description, len(faults), offenders)
