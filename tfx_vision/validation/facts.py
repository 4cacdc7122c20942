"""A split's facts as columns, for the checks and the report."""

import itertools
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from tfx_bsl.coders import example_coder

from tfx_vision.conversion.threads import ordered_map
from tfx_vision.dataset import Dataset
from tfx_vision.machine import usable_cores
from tfx_vision.media.geometry import Array
from tfx_vision.schemas.fields import SOURCE_GROUP, SOURCE_ID, Field
from tfx_vision.schemas.tfdv import build_schema
from tfx_vision.validation.anomalies import Anomaly, Offender, Severity

MOST_OFFENDERS = 20
_BATCH = 4096
# More would wait for the one thread that reads.
_MOST_DECODERS = 4


class Facts:
    def __init__(self, dataset: Dataset, split: str) -> None:
        self.dataset, self.split = dataset, split
        self.info = dataset.split(split)

    def batches(self) -> Iterator[Any]:
        """Arrow record batches of every field but the pixels."""
        schema = build_schema(self.dataset.task, self.dataset.options)
        wanted = {field.key for field in self.dataset.record.facts}
        for feature in [feature for feature in schema.feature if feature.name not in wanted]:
            schema.feature.remove(feature)
        declared = schema.SerializeToString()
        records = self.dataset.serialized_facts(self.split)
        # A decoder releases the GIL, and holds the batch that it builds, so each has its own.
        return ordered_map(
            lambda batch: example_coder.ExamplesToRecordBatchDecoder(declared).DecodeBatch(batch),
            iter(lambda: list(itertools.islice(records, _BATCH)), []),
            min(usable_cores(), _MOST_DECODERS),
        )

    @cached_property
    def _table(self) -> Any:
        return pa.Table.from_batches(self.batches()).combine_chunks()

    def _lists(self, key: str) -> Any:
        return self._table.column(key).chunk(0)

    def values(self, field: Field) -> Array:
        """[N] for one value a record, [N, length] for more, and one flat row if it varies."""
        flat = self._lists(field.key).flatten().to_numpy(zero_copy_only=False)
        return flat.reshape(-1, field.length) if field.length and field.length > 1 else flat

    def owners(self, field: Field) -> Array:
        """The record that each of the field's values belongs to."""
        return self._lists(field.key).value_parent_indices().to_numpy()

    @cached_property
    def groups(self) -> Array:
        """A number for each record's group."""
        return self._lists(SOURCE_GROUP.key).flatten().dictionary_encode().indices.to_numpy()

    def offender(self, number: int, value: str) -> Offender:
        return Offender(
            self.split, number, self._lists(SOURCE_ID.key)[number][0].as_py().decode(), value
        )

    def flag(
        self,
        check: str,
        severity: Severity,
        description: str,
        numbers: Array,
        value: Callable[[int], str],
    ) -> Iterator[Anomaly]:
        """An anomaly about these records, if any. `{n}` in the description counts them."""
        numbers = np.unique(numbers)
        if numbers.size:
            # One from each group first: twenty frames of one video say little.
            _, firsts = np.unique(self.groups[numbers], return_index=True)
            shown = dict.fromkeys(
                [
                    *numbers[np.sort(firsts)[:MOST_OFFENDERS]].tolist(),
                    *numbers[:MOST_OFFENDERS].tolist(),
                ]
            )
            offenders = [
                self.offender(number, value(number)) for number in list(shown)[:MOST_OFFENDERS]
            ]
            counted = description.replace("{n}", f"{numbers.size:,} of {self.info.records:,}", 1)
            yield Anomaly(check, severity, self.split, counted, numbers.size, offenders)
