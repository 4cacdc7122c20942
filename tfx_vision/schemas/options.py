"""Conversion options. Flags, YAML keys and component parameters all derive from these classes."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, TypeVar

import msgspec
import msgspec.inspect
from msgspec import Meta

from tfx_vision.errors import UsageError
from tfx_vision.limits import MAX_PIXELS

Count = Annotated[int, Meta(ge=1, lt=2**31)]
Side = Annotated[int, Meta(ge=1, le=65_500)]  # JPEG's own limit.
Size = tuple[int, int]
"""(height, width)."""
Level = Annotated[float, Meta(ge=-(2**31), le=2**31)]
Levels = tuple[float, float]
"""The values that mean black and white, in a picture of more than 8 bits."""

SPLIT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]*")  # What TFX accepts.
_SHARD_PREFIX = re.compile(r"[A-Za-z0-9][\w.-]*")
_SPLIT_ALIASES = {
    "train": "train",
    "training": "train",
    "eval": "eval",
    "val": "eval",
    "valid": "eval",
    "validate": "eval",
    "validation": "eval",
    "test": "test",
    "testing": "test",
}


def known_split(name: str) -> str | None:
    """Our name for a usual split name, such as `eval` for `Validation`."""
    return _SPLIT_ALIASES.get(name.strip().lower())


def doc(text: str, metavar: str | None = None) -> Meta:
    return Meta(description=text, title=metavar)


Classes = Annotated[
    str | None, doc("class names, one per line, in id order (default: sorted names)", "FILE")
]


class Options(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """Options of every task."""

    layout: Annotated[str | None, doc("how INPUT is organised (default: detected)", "NAME")] = None
    splits: Annotated[
        dict[str, float] | None,
        doc("draw splits by weight (default: the dataset's own, else 9:1)", "train=9,eval=1"),
    ] = None
    eval_input: Annotated[str | None, doc("your own eval split", "PATH")] = None
    test_input: Annotated[str | None, doc("your own test split", "PATH")] = None
    group_by: Annotated[
        str | None,
        doc("what must stay in one split (default: the layout's)", "folder|REGEX|COLUMN"),
    ] = None
    height: Annotated[Side | None, doc("stored height (default: the source's)", "H")] = None
    width: Annotated[Side | None, doc("stored width (default: the source's)", "W")] = None
    max_side: Annotated[Side | None, doc("shrink until the longer side fits", "N")] = None
    fit: Annotated[
        Literal["stretch", "crop", "pad"], doc("how another aspect ratio meets H x W")
    ] = "stretch"
    codec: Annotated[
        Literal["jpeg", "png", "raw"] | None,
        doc("how pixels are stored (default: JPEG for video; stills keep their kind)"),
    ] = None
    quality: Annotated[int, Meta(ge=1, le=100), doc("JPEG quality of changed pixels", "Q")] = 95
    white_level: Annotated[
        Level | None, doc("white in 16-bit and float pictures (default: 65535)", "VALUE")
    ] = None
    black_level: Annotated[Level | None, doc("black in those (default: 0)", "VALUE")] = None
    max_reject_fraction: Annotated[
        float, Meta(ge=0, le=1), doc("fail above this share of bad items", "F")
    ] = 0.01
    workers: Annotated[Count | None, doc("local parallelism (default: all cores)", "N")] = None
    shard_prefix: Annotated[
        dict[str, str] | None,
        doc("how shard names start (default: the split's name)", "train=X,eval=Y"),
    ] = None

    PATHS: ClassVar[tuple[str, ...]] = ("eval_input", "test_input", "image_root", "classes")
    # These choose items or say how to run; they never change what an item converts to.
    PLANNING: ClassVar[tuple[str, ...]] = (
        *PATHS,
        "layout",
        "mask_folder",
        "class_folder",
        "splits",
        "split_column",
        "group_by",
        "max_reject_fraction",
        "workers",
        "shard_prefix",
    )

    def __post_init__(self) -> None:
        if (self.height is None) != (self.width is None):
            raise ValueError("give --height and --width together, or --max-side alone")
        if self.height and self.max_side:
            raise ValueError("give --height and --width, or --max-side, not both")
        if self.height and self.width and self.height * self.width > MAX_PIXELS:
            raise ValueError(f"--height x --width is over the limit of {MAX_PIXELS:,} pixels")
        if self.levels and self.levels[0] >= self.levels[1]:
            raise ValueError("--white-level must be above --black-level")
        for name, weight in (self.splits or {}).items():
            if not SPLIT_NAME.fullmatch(name) or not 0 < weight < math.inf:
                raise ValueError(
                    f"--splits has {name}={weight:g}; give plain names and weights above 0, "
                    "such as train=9,eval=1"
                )
        for prefix in (self.shard_prefix or {}).values():
            if not _SHARD_PREFIX.fullmatch(prefix):
                raise ValueError(f"--shard-prefix {prefix!r} may hold only letters, digits and ._-")

    @property
    def size(self) -> Size | None:
        return (self.height, self.width) if self.height and self.width else None

    @property
    def levels(self) -> Levels | None:
        if self.black_level is None and self.white_level is None:
            return None
        return self.black_level or 0, 65_535 if self.white_level is None else self.white_level

    def without(self, *names: str) -> dict[str, Any]:
        values = msgspec.structs.asdict(self)
        return {name: value for name, value in values.items() if name not in names}


class VideoOptions(Options, kw_only=True, frozen=True):
    """Options of tasks that cut windows from video."""

    fps: Annotated[
        Annotated[float, Meta(gt=0, le=100_000)] | None,
        doc("keep at most this many frames a second (default: all)", "RATE"),
    ] = None
    frame_step: Annotated[Count, doc("keep every Nth frame", "N")] = 1
    window_stride: Annotated[
        Count | None, doc("kept frames between window starts (default: no overlap)", "N")
    ] = None
    max_per_video: Annotated[Count | None, doc("stop after N examples of a video", "N")] = None


class AnnotationOptions(Options, kw_only=True, frozen=True):
    """Options of tasks whose INPUT can be a table."""

    image_root: Annotated[
        str | None, doc("where image paths start (default: the file's folder)", "DIR")
    ] = None
    split_column: Annotated[
        str | None, doc("column with each row's split (default: one named split)", "NAME")
    ] = None


StructT = TypeVar("StructT", bound=msgspec.Struct)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


class Described(NamedTuple):
    name: str
    value: str
    """How the flag's value is written; empty for a switch."""
    meaning: str
    default: str


def describe_options(kind: type[msgspec.Struct]) -> Iterator[Described]:
    info: Any = msgspec.inspect.type_info(kind)
    for field in info.fields:
        notes, inner = field.type.extra_json_schema, field.type.type
        choices = [v for t in getattr(inner, "types", [inner]) for v in getattr(t, "values", ())]
        meaning, _, usual = notes["description"].partition(" (default: ")
        default = usual.removesuffix(")") or str(field.default or "")
        yield Described(field.name, notes.get("title") or "|".join(choices), meaning, default)


def split_options(
    kind: type[msgspec.Struct], given: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that are of this kind, and the others."""
    own = {name: value for name, value in given.items() if name in kind.__struct_fields__}
    return own, {name: value for name, value in given.items() if name not in own}


def parse_options(kind: type[StructT], given: Mapping[str, Any]) -> StructT:
    """Checks values from Python, flags or YAML. None leaves an option at its default."""
    fields = {field.name: field for field in msgspec.structs.fields(kind)}
    values = {}
    for name, value in given.items():
        if name not in fields:
            known = ", ".join(fields)
            raise UsageError(f"{name!r} is not an option of this task. It takes: {known}")
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        if isinstance(value, str) and "float" in str(fields[name].type):
            # msgspec reads numbers as JSON does, which has no `.5`.
            value = re.sub(r"(?<![\w.])\.(?=\d)", "0.", value)
        if isinstance(value, str) and "dict[" in str(fields[name].type):
            value = _pairs(name, value)
        if value is not None:
            values[name] = value
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).replace("`key` in ", "").partition(" - at `$.")
        if name := re.split(r"\W", place)[0]:
            cause = f"{flag(name)} cannot be {given[name]!r}: {_remedy(kind, name, cause)}"
        raise UsageError(cause) from None


def _remedy(kind: type[msgspec.Struct], name: str, complaint: str) -> str:
    option = next(option for option in describe_options(kind) if option.name == name)
    if bound := re.match(r"Expected `(int|float)[^`]*`( [<>]=? \S+)?", complaint):
        return f"give a {'whole ' * (bound[1] == 'int')}number{bound[2] or ''}"
    return f"write {option.value or 'true or false'}"


def _pairs(name: str, text: str) -> dict[str, str]:
    pairs = [part.split("=", 1) for part in text.split(",")]
    if any(len(pair) != 2 for pair in pairs):
        raise UsageError(f"{flag(name)} cannot be {text!r}: write NAME=VALUE,NAME=VALUE")
    return {key.strip(): value.strip() for key, value in pairs}
