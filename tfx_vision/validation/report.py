"""One HTML file that works offline, and stays small whatever the dataset."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import jinja2
import numpy as np

from tfx_vision.console import readable_size
from tfx_vision.dataset import Dataset
from tfx_vision.errors import DataError
from tfx_vision.schemas import fields
from tfx_vision.validation.anomalies import Anomaly, Verdict
from tfx_vision.validation.facts import Facts
from tfx_vision.validation.pictures import Figure, Gallery
from tfx_vision.validation.statistics import Statistics

# With pictures of at most 48 KB as text, these keep the file under 10 MB.
_PICTURED_ANOMALIES, _PICTURES_EACH, _SHEET = 12, 4, 8
_MOST_ANOMALIES, _MOST_REJECTS, _MOST_SPLITS, _MOST_CLASSES = 30, 200, 6, 30
_LONGEST_TEXT = 300
_BINS = 20


@dataclass(frozen=True)
class Distribution:
    """`shares[split]` are bar heights in 0..1, over the same range for every split."""

    field: fields.Field
    low: float
    high: float
    shares: dict[str, list[float]]


def _distributions(dataset: Dataset, splits: Sequence[str]) -> Iterator[Distribution]:
    facts = [Facts(dataset, split) for split in splits]
    measures = [f for f in dataset.record.facts if isinstance(f, fields.Float) and f.length == 1]
    for field in (*measures, fields.HEIGHT, fields.WIDTH):
        try:
            values = [each.values(field) for each in facts]
        except (DataError, OSError):
            return
        low, high = (
            min((float(v.min()) for v in values), default=0),
            max((float(v.max()) for v in values), default=0),
        )
        if high > low:
            counts = [np.histogram(v.astype(float), _BINS, (low, high))[0] / len(v) for v in values]
            tallest = max(map(np.max, counts))
            yield Distribution(
                field,
                low,
                high,
                {s: (c / tallest).tolist() for s, c in zip(splits, counts, strict=True)},
            )


def _class_rows(
    dataset: Dataset, splits: Sequence[str]
) -> list[tuple[str, list[tuple[int, float]]]]:
    """The commonest classes, each with its count and share in every split."""
    counts = [dataset.split(split).statistics.class_counts for split in splits]
    totals = [max(sum(each.values()), 1) for each in counts]
    ids = sorted(
        {i for each in counts for i in each},
        key=lambda i: (-sum(each.get(i, 0) for each in counts), i),
    )
    return [
        (
            dataset.labels.name_of(i),
            [
                (each.get(i, 0), each.get(i, 0) / total)
                for each, total in zip(counts, totals, strict=True)
            ],
        )
        for i in ids[:_MOST_CLASSES]
    ]


def _feature_tables(statistics: Statistics) -> dict[str, list[list[str]]]:
    tables: dict[str, list[list[str]]] = {"numbers": [], "texts": []}
    for feature in sorted(statistics.datasets[0].features, key=lambda each: each.path.step[0]):
        stats = getattr(feature, feature.WhichOneof("stats"))
        row = [feature.path.step[0], f"{stats.common_stats.tot_num_values:,}"]
        if feature.HasField("num_stats"):
            figures = (stats.mean, stats.std_dev, stats.min, stats.median, stats.max)
            tables["numbers"].append([*row, *(f"{figure:.4g}" for figure in figures)])
        elif feature.HasField("string_stats"):
            # Where no value repeats, none is the commonest.
            repeats = stats.top_values and stats.unique < stats.common_stats.tot_num_values
            top = stats.top_values[0].value if repeats else ""
            tables["texts"].append([*row, f"{stats.unique:,}", top])
    return tables


def _offender_figures(anomaly: Anomaly, galleries: Mapping[str, Gallery]) -> Iterator[Figure]:
    for offender in anomaly.offenders[:_PICTURES_EACH]:
        if offender.number is not None:
            yield from galleries[offender.split].record(offender.number, offender.value)
        if offender.twin is not None:
            yield from galleries["train"].record(offender.twin, "in train")


def _clip(value: object) -> str:
    """Keeps both ends, since a path's name and a message's remedy come last."""
    text, half = str(value), _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]} ... {text[-half:]}"


def render_report(dataset: Dataset, verdict: Verdict, statistics: Mapping[str, Statistics]) -> str:
    galleries = {split: Gallery(dataset, split) for split in dataset.counts}
    splits = list(dataset.counts)[:_MOST_SPLITS]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "bytes": readable_size,
        "clip": _clip,
        "n": "{:,}".format,
    }
    rejects = dataset.rejects()
    return environment.get_template("report.html.jinja").render(
        dataset=dataset,
        manifest=dataset.manifest,
        splits=splits,
        verdict=verdict,
        anomalies=[
            (
                anomaly,
                list(_offender_figures(anomaly, galleries)) if place < _PICTURED_ANOMALIES else [],
            )
            for place, anomaly in enumerate(verdict.anomalies[:_MOST_ANOMALIES])
        ],
        rejects=rejects[:_MOST_REJECTS],
        reject_count=len(rejects),
        distributions=list(_distributions(dataset, splits)),
        classes=_class_rows(dataset, splits),
        features={
            split: _feature_tables(statistics[split]) for split in splits if split in statistics
        },
        sheets={
            title: list(galleries[splits[0]].sheet(_SHEET, augmented))
            for title, augmented in (("As stored", False), ("As augmented", True))
        },
    )
