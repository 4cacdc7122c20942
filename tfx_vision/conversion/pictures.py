"""Pictures as they are stored, and the record values that describe them."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from tfx_vision import storage
from tfx_vision.conversion.converter import blaming
from tfx_vision.errors import BadItem
from tfx_vision.limits import MAX_RECORD_BYTES
from tfx_vision.media.geometry import Array, Placement, size_of
from tfx_vision.media.images import Enough, Picture, decode_image, encode_image
from tfx_vision.media.measures import Measures, measure, sketch
from tfx_vision.schemas import fields
from tfx_vision.schemas.fields import Values
from tfx_vision.schemas.options import Options, Size
from tfx_vision.storage import File


class Stored(NamedTuple):
    data: bytes
    codec: str
    size: Size
    measures: Measures

    @classmethod
    def of_pixels(cls, pixels: Array, codec: str, quality: int) -> "Stored":
        return cls(encode_image(pixels, codec, quality), codec, size_of(pixels), measure(pixels))

    @classmethod
    def of_picture(
        cls,
        picture: Picture,
        options: Options,
        placement: Placement | None = None,
        codec: str | None = None,
    ) -> "Stored":
        """Keeps the source's bytes where nothing changes, and lossless pictures lossless."""
        placement = placement or Placement.plan(picture.size, options)
        codec = codec or options.codec or own_codec(picture)
        if picture.original and codec == own_codec(picture) and placement.keeps(picture.size):
            return cls(picture.original, codec, picture.size, measure(picture.pixels))
        return cls.of_pixels(placement.pixels(picture.pixels), codec, options.quality)


def store_alike(
    pictures: Sequence[Picture], options: Options, placement: Placement, codec: str | None = None
) -> list[Stored]:
    """A record's frames, at one size and in one codec: by default the first frame's."""
    codec = options.codec or codec or own_codec(pictures[0])
    return [Stored.of_picture(picture, options, placement, codec) for picture in pictures]


def own_codec(picture: Picture) -> str:
    return "jpeg" if picture.lossy else "png"


def read_source(file: File) -> bytes:
    if file.size > MAX_RECORD_BYTES:
        raise BadItem(
            f"is over the limit of {MAX_RECORD_BYTES >> 20} MiB for one picture; shrink it"
        )
    return storage.read_bytes(file.path)


def load_picture(file: File, options: Options, enough: Enough) -> Picture:
    with blaming(file.path):
        return decode_image(read_source(file), enough, options.levels)


def load_placed(file: File, options: Options) -> tuple[Picture, Placement]:
    with blaming(file.path):
        return decode_placed(read_source(file), options)


def decode_placed(data: bytes, options: Options) -> tuple[Picture, Placement]:
    """A picture decoded no larger than the options need, and where they put it."""
    picture = decode_image(data, lambda size: Placement.plan(size, options).scaled, options.levels)
    return picture, Placement.plan(picture.size, options)


def describe(source_id: str, group: str, frames: Sequence[Stored]) -> Values:
    """The fields that every record has."""
    measures = functools.reduce(Measures.with_next, [frame.measures for frame in frames])
    return {
        fields.SOURCE_ID.key: source_id,
        fields.SOURCE_GROUP.key: group,
        fields.HEIGHT.key: frames[0].size[0],
        fields.WIDTH.key: frames[0].size[1],
        fields.FORMAT.key: frames[0].codec,
        fields.PIXEL_COUNT.key: measures.pixel_count,
        fields.CHANNEL_SUM.key: measures.sums,
        fields.CHANNEL_SQUARES.key: measures.square_sums,
        fields.BRIGHTNESS.key: sum(measures.sums) / (3 * measures.pixel_count),
        fields.CONTRAST.key: measures.contrast,
        fields.SKETCH.key: sketch(measures.thumbnail),
    }


def describe_image(source_id: str, group: str, image: Stored) -> Values:
    return describe(source_id, group, [image]) | {fields.IMAGE.key: image.data}
