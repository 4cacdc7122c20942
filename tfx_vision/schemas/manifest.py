"""`manifest.json`, the commit of a dataset folder, and the names of the files beside it."""

import re
from typing import Annotated, Any

import msgspec

from tfx_vision.schemas.statistics import Natural, Statistics

FORMAT_VERSION = 1

MANIFEST = "manifest.json"
SCHEMA = "schema.pbtxt"
REJECTS = "rejects.jsonl"
WORK_FOLDER = ".tfx-vision"
SHARD_FILE = re.compile(
    r"(facts/)?Split-[^/]+/[^/]+-[0-9a-f]{16}\.tfrecord|index/Split-[^/]+/[^/]+-[0-9a-f]{16}\.index"
)

# A manifest can name no file outside its own folder.
PlainName = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9][\w.-]*$")]


class Reject(msgspec.Struct, frozen=True, omit_defaults=True):
    """One line of `rejects.jsonl`. `partial` means that what came before the damage was kept."""

    path: str
    reason: str
    line: int | None = None
    partial: bool = False

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''}: {self.reason}"


class Shard(msgspec.Struct, frozen=True):
    """A records file. Its name ends in `checksum`, the XXH3-64 of its bytes."""

    name: PlainName
    records: Natural
    size: Natural
    checksum: str

    def records_path(self, split: str) -> str:
        return f"Split-{split}/{self.name}"

    def facts_path(self, split: str) -> str:
        return f"facts/{self.records_path(split)}"

    def index_path(self, split: str) -> str:
        return f"index/{self.records_path(split).removesuffix('.tfrecord')}.index"

    def paths(self, split: str) -> tuple[str, str, str]:
        return self.records_path(split), self.facts_path(split), self.index_path(split)


class Split(msgspec.Struct):
    """`examples` is the length of an epoch: the records, or for tracking the tracks."""

    records: Natural
    examples: Natural
    groups: Natural
    labelled: bool
    statistics: Statistics
    shards: list[Shard]

    def __post_init__(self) -> None:
        if self.records != sum(shard.records for shard in self.shards):
            raise ValueError("the shards do not add up to the split's record count")


class Labels(msgspec.Struct):
    """`names[i]` is class `first + i`. Unless `declared`, the names are just the ids found."""

    names: list[str] = []
    first: Natural = 0
    void: Natural | None = None
    declared: bool = True

    @property
    def count(self) -> int:
        """One more than the highest id: the width of a classifier's output."""
        return self.first + len(self.names)

    def name_of(self, class_id: int) -> str:
        known = self.first <= class_id < self.count
        return self.names[class_id - self.first] if known else str(class_id)


class Manifest(msgspec.Struct):
    format_version: int
    task: str
    layout: str
    options: dict[str, Any]
    labels: Labels
    splits: dict[PlainName, Split]
    items: Natural
    rejected: Natural
    counts: dict[str, Natural]
    notes: list[str]
    moved_groups: dict[str, str]
    schema_checksum: str = ""

    def shard_files(self) -> list[str]:
        return [
            path
            for name, split in self.splits.items()
            for shard in split.shards
            for path in shard.paths(name)
        ]
