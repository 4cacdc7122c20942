"""TFX's `input_config`, `output_config` and `range_config` as our sources and options."""

import itertools
import json
import re
from dataclasses import dataclass

from tfx.components.example_gen import utils
from tfx.proto import example_gen_pb2, range_config_pb2
from tfx.utils import proto_utils

from tfx_vision import storage
from tfx_vision.components.executors import Properties
from tfx_vision.conversion.planning import Source
from tfx_vision.errors import DataError, UsageError
from tfx_vision.layouts.tree import Tree
from tfx_vision.schemas.options import Options, parse_options
from tfx_vision.schemas.tasks import get_task

_THROUGH_LAST_PLACEHOLDER = re.compile(r"(.*\{[^/]*)(.*)")
_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Request:
    task: str
    sources: list[Source]
    options: Options
    span: int
    version: int | None


def resolve(properties: Properties) -> Request:
    base, task = storage.absolute(properties["input_base"]), properties["task"]
    given = json.loads(properties["options"])
    if text := properties.get("output_config"):
        given |= _drawn_splits(proto_utils.json_to_proto(text, example_gen_pb2.Output()))
    options = parse_options(get_task(task).options, given)
    if not (text := properties.get("input_config")):
        return Request(task, [Source(base)], options, 0, None)

    splits = list(proto_utils.json_to_proto(text, example_gen_pb2.Input()).splits)
    span, version = _resolve_span(base, splits, properties.get("range_config"))
    # As in stock TFX, a single input split is divided, and several are kept.
    sources = [
        _source(base, split.pattern, split.name if len(splits) > 1 else None) for split in splits
    ]
    return Request(task, sources, options, span, version)


def _drawn_splits(config: example_gen_pb2.Output) -> Properties:
    if config.split_config.partition_feature_name not in ("", "source/group"):
        raise UsageError(
            "partition_feature_name is not supported; give group_by, which splits before decoding"
        )
    splits = {split.name: split.hash_buckets for split in config.split_config.splits}
    return {"splits": splits} if splits else {}


def _resolve_span(
    base: str, splits: list[example_gen_pb2.Input.Split], range_text: str | None
) -> tuple[int, int | None]:
    """Fills the placeholders in. TFX sees only their folders, so that an empty span counts."""
    matches = [
        (split, match)
        for split in splits
        if (match := _THROUGH_LAST_PLACEHOLDER.fullmatch(split.pattern))
    ]
    heads = [
        example_gen_pb2.Input.Split(name=split.name, pattern=match[1]) for split, match in matches
    ]
    range_config = (
        proto_utils.json_to_proto(range_text, range_config_pb2.RangeConfig())
        if range_text
        else None
    )
    if range_config and range_config.HasField("rolling_range"):
        if range_config.rolling_range.num_spans != 1:
            raise UsageError("An ExampleGen converts one span; set rolling_range.num_spans to 1")
        range_config = None
    try:
        _, span, version = utils.calculate_splits_fingerprint_span_and_version(
            base, heads, range_config
        )
    except ValueError as error:
        raise DataError(f"No span to convert in {base}: {error}") from None
    for (split, match), head in zip(matches, heads, strict=True):
        split.pattern = head.pattern + match[2]
    return span, version


def _source(base: str, pattern: str, split: str | None) -> Source:
    parts = pattern.split("/")
    fixed = list(itertools.takewhile(lambda part: not _WILDCARD.search(part), parts))
    path, rest = storage.join(base, *fixed).rstrip("/"), "/".join(parts[len(fixed) :]) or "*"
    try:
        tree = Tree(path)
        matches = list(
            itertools.islice(
                (e for e in tree.files() if Source(path, pattern=rest).keeps(e.name)), 2
            )
        )
    except UsageError:
        matches = []
    if not matches:
        raise DataError(
            f"{storage.join(base, pattern)} matches no file. Fill that span, "
            "or choose another with range_config."
        )
    if len(matches) == 1 and rest != "*":
        path, rest = matches[0].file.path, "*"
    return Source(path, split, split or "", rest)
