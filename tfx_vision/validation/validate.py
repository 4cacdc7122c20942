"""All checks on a dataset, whether a command or a component asks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tensorflow_metadata.proto.v0 import anomalies_pb2

from tfx_vision import storage
from tfx_vision.dataset import Dataset, open_dataset
from tfx_vision.errors import UsageError
from tfx_vision.schemas.fields import CLASS_IDS
from tfx_vision.schemas.manifest import SCHEMA
from tfx_vision.schemas.tasks import task_module
from tfx_vision.schemas.tfdv import Schema, parse_schema
from tfx_vision.validation import checks
from tfx_vision.validation.anomalies import Anomaly, Verdict
from tfx_vision.validation.facts import Facts
from tfx_vision.validation.integrity import check_shards
from tfx_vision.validation.statistics import (
    Statistics,
    compute_statistics,
    schema_anomalies,
    shift_anomalies,
    size_anomalies,
)


@dataclass
class Validation:
    verdict: Verdict
    statistics: Mapping[str, Statistics]
    tfdv_anomalies: dict[str, Any] = field(default_factory=dict)
    """For each split, TFDV's `Anomalies` with the vision checks' added."""


class Baseline(NamedTuple):
    statistics: Mapping[str, Statistics]
    dataset: Dataset | None
    """What they are of, if that is known."""


def read_schema(path: str) -> Schema:
    if not storage.stat(path := storage.absolute(path)):
        raise UsageError(f"There is no schema at {path}. Start from a dataset's {SCHEMA}.")
    return parse_schema(storage.read_bytes(path), path)


def read_baseline(path: str, task: str) -> Baseline:
    baseline = open_dataset(path)
    if baseline.task != task:
        raise UsageError(f"The baseline {baseline.path} holds {baseline.task}, not {task}.")
    statistics = {split: compute_statistics(Facts(baseline, split)) for split in baseline.counts}
    return Baseline(statistics, baseline)


def validate(
    dataset: Dataset,
    schema: Schema | None = None,
    baseline: Baseline | None = None,
    strict: bool = False,
    statistics: Mapping[str, Statistics] | None = None,
    **tfdv_options: Any,
) -> Validation:
    """Checks the splits that `statistics` covers, or computes them for all."""
    schema = read_schema(dataset.file(SCHEMA)) if schema is None else schema
    splits = list(dataset.counts if statistics is None else statistics)
    anomalies = [anomaly for split in splits for anomaly in check_shards(dataset, split)]
    # Facts that are damaged cannot be checked further.
    unreadable = {
        a.split
        for a in anomalies
        if any(o.source.startswith(dataset.file("facts/")) for o in a.offenders)
    }
    facts = {split: Facts(dataset, split) for split in splits if split not in unreadable}
    statistics = statistics or {split: compute_statistics(each) for split, each in facts.items()}
    results = {split: anomalies_pb2.Anomalies() for split in splits}
    for split, each in facts.items():
        results[split], found = schema_anomalies(each, statistics[split], schema, **tfdv_options)
        vision = list(_vision_anomalies(each, facts.get("train")))
        if any(a.check == "unknown_classes" and a.severity == "error" for a in vision):
            # TFDV has found the same ids, and has less to say about them.
            found = [a for a in found if not a.description.startswith(CLASS_IDS.key)]
        anomalies += found + vision
        if (
            split != "train"
            and "train" in facts
            and each.info.labelled == facts["train"].info.labelled
        ):
            anomalies += shift_anomalies(
                each, statistics[split], schema, statistics["train"], "train"
            )
        if baseline:
            anomalies += _drift(each, statistics[split], schema, baseline)
    if baseline and baseline.dataset and facts:
        anomalies += checks.moved_classes(next(iter(facts.values())), baseline.dataset.labels)
    for number, anomaly in enumerate(anomalies):
        if anomaly.check != "schema":
            _add_to_tfdv(results[anomaly.split], anomaly, number)
    return Validation(Verdict.on(anomalies, strict), statistics, results)


def _drift(
    facts: Facts, statistics: Statistics, schema: Schema, baseline: Baseline
) -> Iterator[Anomaly]:
    """A split that the baseline lacks is held against its first, which is any `train`."""
    split = facts.split if facts.split in baseline.statistics else next(iter(baseline.statistics))
    reference = baseline.statistics[split]
    if split == facts.split:
        yield from size_anomalies(facts, statistics, schema, reference)
    yield from shift_anomalies(facts, statistics, schema, reference, "the baseline")
    if baseline.dataset:
        yield from checks.swapped_colours(facts, baseline.dataset.split(split), "the baseline")


def _vision_anomalies(facts: Facts, train: Facts | None) -> Iterator[Anomaly]:
    has_classes = CLASS_IDS in facts.dataset.record.fields
    own = task_module("validation", facts.dataset.task).CHECKS
    for check in (
        checks.blank_frames,
        *[checks.unknown_classes] * has_classes,
        *own,
    ):
        yield from check(facts)
    if train and train is not facts:
        for comparison in (checks.near_duplicates, *[checks.missing_classes] * has_classes):
            yield from comparison(train, facts)
        yield from checks.swapped_colours(facts, train.info, "train")


def _add_to_tfdv(result: Any, anomaly: Anomaly, number: int) -> None:
    name = f"vision/{anomaly.check}"
    info = result.anomaly_info[f"{name}/{number}" if name in result.anomaly_info else name]
    info.severity = getattr(anomalies_pb2.AnomalyInfo, anomaly.severity.upper())
    info.short_description, info.description = (
        anomaly.check.replace("_", " ").capitalize(),
        str(anomaly),
    )
    info.reason.add(short_description=info.short_description, description=info.description)
