"""Checks on the facts that every task's records have."""

import math
from collections.abc import Iterator

import numpy as np

from tfx_vision.media.geometry import Array
from tfx_vision.media.measures import NEAR_BITS, SKETCHABLE_FROM
from tfx_vision.schemas.fields import (
    BRIGHTNESS,
    CHANNEL_SUM,
    CLASS_IDS,
    CONTRAST,
    PIXEL_COUNT,
    SKETCH,
)
from tfx_vision.schemas.manifest import Labels, Split
from tfx_vision.validation.anomalies import Anomaly
from tfx_vision.validation.facts import Facts

_BLANK_BELOW = 1.0
_CANDIDATES_PER_BAND = 64
_BITS_SET = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).sum(
    axis=1, dtype=np.uint8
)
_CHANCE = 0.05
_NAMED_CLASSES = 20
_FEWEST_GROUPS = 10
_VISIBLE_LEVELS = 5


def blank_frames(facts: Facts) -> Iterator[Anomaly]:
    brightness = facts.values(BRIGHTNESS)
    blank = np.flatnonzero(facts.values(CONTRAST) < _BLANK_BELOW)
    description = "{n} examples hold a frame of one flat colour. Remove them, or trim the video."
    return facts.flag(
        "blank_frames", "warning", description, blank, lambda i: f"brightness {brightness[i]:.0f}"
    )


def moved_classes(facts: Facts, earlier: Labels) -> Iterator[Anomaly]:
    labels = facts.dataset.labels
    pairs = enumerate(zip(labels.names, earlier.names, strict=False), labels.first)
    if moved := [f"{i} is {now} and was {then}" for i, (now, then) in pairs if now != then]:
        yield Anomaly(
            "moved_classes",
            "warning",
            facts.split,
            f"Class ids differ from the baseline's: {', '.join(moved[:_NAMED_CLASSES])}. "
            "Convert both with the same --classes.",
        )


def swapped_colours(facts: Facts, reference: Split, against: str) -> Iterator[Anomaly]:
    """As where one side was saved through OpenCV, which holds pixels as B, G, R."""
    here, there = (
        mean[0] - mean[2] for mean in (facts.info.statistics.mean, reference.statistics.mean)
    )
    sums = facts.values(CHANNEL_SUM)
    spread = np.std((sums[:, 0] - sums[:, 2]) / facts.values(PIXEL_COUNT))
    chance = spread * math.sqrt(1 / facts.info.groups + 1 / reference.groups)
    are_enough = min(facts.info.groups, reference.groups) >= _FEWEST_GROUPS
    is_clear = min(abs(here), abs(there)) > max(_VISIBLE_LEVELS, 2 * chance)
    if are_enough and is_clear and here * there < 0:
        yield Anomaly(
            "swapped_colours",
            "warning",
            facts.split,
            f"Red less blue averages {here:.0f} here and {there:.0f} in {against}. Check that "
            "neither was saved as B, G, R.",
        )


def unknown_classes(facts: Facts) -> Iterator[Anomaly]:
    labels = facts.dataset.labels
    ids, owners = facts.values(CLASS_IDS), facts.owners(CLASS_IDS)
    limit = labels.count
    if not labels.declared:
        # With no class list, an id far above the others is a stray value or an undeclared void.
        used = sorted(
            {
                i
                for split in facts.dataset.manifest.splits.values()
                for i in split.statistics.class_counts
            }
        )
        limit = next((i for rank, i in enumerate(used) if i > 2 * rank + 16), limit)
    unknown = ids >= limit
    listed = ", ".join(map(str, np.unique(ids[unknown])[:_NAMED_CLASSES]))
    fault = (
        f"beyond the {len(labels.names)} declared" if labels.declared else "far above the others"
    )
    return facts.flag(
        "unknown_classes",
        "error" if labels.declared else "warning",
        f"{{n}} examples hold class ids {fault}: {listed}. Correct them, or set --classes, "
        "--label-map or --void-label.",
        owners[unknown],
        lambda i: "ids " + ", ".join(map(str, ids[unknown & (owners == i)][:8])),
    )


def missing_classes(train: Facts, other: Facts) -> Iterator[Anomaly]:
    if not other.info.labelled:
        return
    for lacking, holding in ((train, other), (other, train)):
        ids, owners = holding.values(CLASS_IDS), holding.owners(CLASS_IDS)
        absent = ~np.isin(ids, list(lacking.info.statistics.class_counts)) & (
            ids < train.dataset.labels.count
        )
        pairs = np.unique(np.stack([ids[absent], holding.groups[owners[absent]]]), axis=1)
        classes, groups = np.unique(pairs[0], return_counts=True)
        if lacking is other:
            # A small split lacks rare classes by chance, which is no fault.
            classes = classes[(1 - groups / holding.info.groups) ** lacking.info.groups < _CHANCE]
        if classes.size:
            names = [train.dataset.labels.name_of(i) for i in classes[:_NAMED_CLASSES].tolist()]
            firsts = [int(owners[np.argmax(ids == i)]) for i in classes[:_NAMED_CLASSES]]
            yield Anomaly(
                "missing_classes",
                "warning",
                lacking.split,
                f"{lacking.split} lacks {classes.size} of the classes in {holding.split}: "
                f"{', '.join(names)}. Add examples, or draw the splits again.",
                classes.size,
                [
                    holding.offender(number, name)
                    for number, name in zip(firsts, names, strict=True)
                ],
            )


def _nearest(queries: Array, references: Array) -> tuple[Array, Array]:
    """For each sketch, a close reference and its distance. Close ones share one of 16 bands."""
    best, distance = np.zeros(len(queries), int), np.full(len(queries), 256)
    for wanted, bands in zip(queries.view(np.uint16).T, references.view(np.uint16).T, strict=True):
        order = np.argsort(bands, kind="stable")
        start, stop = (np.searchsorted(bands[order], wanted, side) for side in ("left", "right"))  # type: ignore[call-overload]
        for step in range(_CANDIDATES_PER_BAND):
            live = np.flatnonzero((start + step < stop) & (distance > NEAR_BITS))
            if not live.size:
                break
            candidates = order[start[live] + step]
            bits = _BITS_SET[(queries[live] ^ references[candidates]).view(np.uint8)].sum(axis=1)
            best[live], distance[live] = candidates, bits
    return best, distance


def near_duplicates(train: Facts, other: Facts) -> Iterator[Anomaly]:
    theirs, ours = (
        np.flatnonzero(facts.values(CONTRAST) >= SKETCHABLE_FROM) for facts in (train, other)
    )
    best, distance = _nearest(other.values(SKETCH)[ours], train.values(SKETCH)[theirs])
    near = distance <= NEAR_BITS
    twins = dict(zip(ours[near].tolist(), theirs[best[near]].tolist(), strict=True))
    description = (
        "{n} examples look the same as a training example. Remove them, "
        "or join them with --group-by."
    )
    for anomaly in other.flag(
        "near_duplicates",
        "warning",
        description,
        ours[near],
        lambda i: f"like {train.offender(twins[i], '').source}",
    ):
        for offender in anomaly.offenders:
            offender.twin = twins[offender.number or 0]
        yield anomaly
