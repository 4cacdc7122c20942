"""TFDV's statistics, computed from the facts, and TFDV's judgement of them."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow_data_validation as tfdv
from tensorflow_data_validation.statistics import stats_impl
from tensorflow_metadata.proto.v0 import anomalies_pb2

from tfx_vision.errors import UsageError
from tfx_vision.schemas import fields
from tfx_vision.schemas.tfdv import FACTS, Schema
from tfx_vision.validation.anomalies import Anomaly, Severity
from tfx_vision.validation.facts import Facts

Statistics = Any  # statistics_pb2.DatasetFeatureStatisticsList

_SIZE_DRIFT = (
    anomalies_pb2.AnomalyInfo.COMPARATOR_LOW_NUM_EXAMPLES,
    anomalies_pb2.AnomalyInfo.COMPARATOR_HIGH_NUM_EXAMPLES,
)


def stats_options(given: Any = None) -> Any:
    """Every source id is distinct, so exact top values would grow with the dataset."""
    options = copy.copy(given) if given else tfdv.StatsOptions()
    options.experimental_use_sketch_based_topk_uniques = True
    return options


def compute_statistics(facts: Facts) -> Statistics:
    """Streams the facts through TFDV's own generators, without starting Beam."""
    options = stats_options()
    generators = stats_impl.get_generators(options, in_memory=True)
    totals = []
    for generator in generators:
        generator.setup()
        totals.append(generator.create_accumulator())
    for batch in facts.batches():
        totals = [
            generator.add_input(total, batch)
            for generator, total in zip(generators, totals, strict=True)
        ]
    return stats_impl.extract_statistics_output(totals, generators)


def _features(statistics: Statistics) -> dict[str, Any]:
    return {feature.path.step[0]: feature for feature in statistics.datasets[0].features}


def _described(found: Any) -> Iterator[tuple[str, Any]]:
    for name, info in sorted(found.anomaly_info.items()):
        yield (info.path.step[0] if info.path.step else name), info
    if found.HasField("dataset_anomaly_info"):
        yield "dataset", found.dataset_anomaly_info


def schema_anomalies(
    facts: Facts, statistics: Statistics, schema: Schema, **tfdv_options: Any
) -> tuple[Any, list[Anomaly]]:
    """TFDV's own result, and the same with the records at fault named."""
    pixel_keys = {field.key for field in facts.dataset.record.pixels}
    schema = copy.deepcopy(schema)
    if FACTS not in schema.default_environment:
        schema.default_environment.append(FACTS)
    # TFDV gives a feature with no values a minimum of 0, and then holds that against its domain.
    empty = {
        k
        for k, f in _features(statistics).items()
        if f.HasField("num_stats") and not f.num_stats.common_stats.tot_num_values
    }
    for feature in schema.feature:
        if feature.name in empty:
            feature.ClearField("domain_info")
        if feature.name in pixel_keys and FACTS not in feature.not_in_environment:
            feature.not_in_environment.append(FACTS)
    has_pixels = not pixel_keys.isdisjoint(_features(statistics))
    found = tfdv.validate_statistics(
        statistics, schema, environment=None if has_pixels else FACTS, **tfdv_options
    )
    anomalies = []
    for key, info in _described(found):
        severity: Severity = (
            "warning" if info.severity == anomalies_pb2.AnomalyInfo.WARNING else "error"
        )
        description = f"{key}: {info.description.strip()}"
        named = list(_outside_domain(facts, schema, key, severity, description))
        anomalies += named or [Anomaly("schema", severity, facts.split, description)]
    return found, anomalies


def _outside_domain(
    facts: Facts, schema: Schema, key: str, severity: Severity, description: str
) -> Iterator[Anomaly]:
    field = next((field for field in facts.dataset.record.facts if field.key == key), None)
    feature = next((feature for feature in schema.feature if feature.name == key), None)
    if field is None or feature is None:
        return
    values, owners = facts.values(field).ravel(), facts.owners(field)
    outside = np.zeros(len(values), bool)
    if feature.HasField("string_domain") and field.dtype == "bytes":
        allowed = {value.encode() for value in feature.string_domain.value}
        outside = np.array([value not in allowed for value in values], bool)
    for domain in (feature.int_domain, feature.float_domain) if field.dtype != "bytes" else ():
        outside |= values < domain.min if domain.HasField("min") else False
        outside |= values > domain.max if domain.HasField("max") else False

    def value(number: int) -> str:
        first = values[outside & (owners == number)][0]
        return first.decode() if isinstance(first, bytes) else f"{first:g}"

    yield from facts.flag("schema", severity, description, owners[outside], value)


def size_anomalies(
    facts: Facts, statistics: Statistics, schema: Schema, baseline: Statistics
) -> Iterator[Anomaly]:
    """What the schema's `num_examples_drift_comparator` finds."""
    if schema.dataset_constraints.HasField("num_examples_drift_comparator"):
        found = tfdv.validate_statistics(statistics, schema, previous_statistics=baseline)
        for reason in found.dataset_anomaly_info.reason:
            if reason.type in _SIZE_DRIFT:
                yield Anomaly("drift", "error", facts.split, reason.description)


def shift_anomalies(
    facts: Facts, statistics: Statistics, schema: Schema, reference: Statistics, against: str
) -> Iterator[Anomaly]:
    """Skew from `train` or drift from a baseline. The schema's comparators stop; ours warn."""
    kind, argument = (
        ("skew", "serving_statistics") if against == "train" else ("drift", "previous_statistics")
    )
    here, there = _features(statistics), _features(reference)
    groups = [
        side[fields.SOURCE_GROUP.key].string_stats.unique
        for side in (here, there)
        if fields.SOURCE_GROUP.key in side
    ]
    # Two samples of one source diverge by about 1.6 (1/m + 1/n), and a group is one sample.
    usual = 0.1 + 4 * sum(1 / max(count, 1) for count in groups)
    watched = {
        f.key for f in facts.dataset.record.facts if isinstance(f, fields.Float) and f.length == 1
    }
    watched |= {fields.HEIGHT.key, fields.WIDTH.key, fields.CLASS_IDS.key}
    schema, users = copy.deepcopy(schema), set()
    for feature in schema.feature:
        if feature.HasField(f"{kind}_comparator"):
            users.add(feature.name)
            measures = [key.name for key, _ in getattr(feature, f"{kind}_comparator").ListFields()]
            is_numeric = feature.name in here and here[feature.name].HasField("num_stats")
            if is_numeric and measures == ["infinity_norm"]:
                raise UsageError(
                    f"The schema compares {feature.name} by infinity_norm, which TFDV ignores for "
                    "numbers. Use jensen_shannon_divergence."
                )
        elif feature.name in watched and usual < 1:
            getattr(feature, f"{kind}_comparator").jensen_shannon_divergence.threshold = usual
    for measured in tfdv.validate_statistics(
        statistics, schema, **{argument: reference}
    ).drift_skew_info:
        key = measured.path.step[0]
        for measurement in getattr(measured, f"{kind}_measurements"):
            if measurement.value > measurement.threshold and (
                key in users or _matters(here[key], there[key])
            ):
                means = (
                    f"Its mean is {here[key].num_stats.mean:.4g} here and "
                    f"{there[key].num_stats.mean:.4g} there. "
                )
                yield Anomaly(
                    kind,
                    "error" if key in users else "warning",
                    facts.split,
                    f"{key} differs from {against}: distance {measurement.value:.2f}, "
                    f"over {measurement.threshold:.2f}. "
                    f"{means if here[key].HasField('num_stats') else ''}Check that both come from "
                    "the same source.",
                )


def _matters(here: Any, there: Any) -> bool:
    """Histograms of nearly constant values diverge fully over an invisible difference."""
    a, b = here.num_stats, there.num_stats
    if not (a.common_stats.tot_num_values and b.common_stats.tot_num_values):
        return False
    return abs(a.mean - b.mean) + abs(a.std_dev - b.std_dev) > 0.1 * max(
        abs(a.mean), abs(b.mean), 0.1
    )
