"""The input settings that Transform and the Trainer must agree on."""

from collections.abc import Mapping
from typing import Any

from tfx_vision.inputs.reader import Reader, SizesDiffer, make_reader
from tfx_vision.inputs.selection import Selection

USUAL_SIZE = (224, 224)
_MOST_PIXELS = 650 * 800


def reader_options(data: Selection, config: Mapping[str, Any]) -> dict[str, Any]:
    """`size`, `crop` and the task's options, from a component's `custom_config`.

    Pictures that differ in size, or are large, are resized unless the user said how to batch them.
    """
    options = {
        "size": config.get("size"),
        "crop": config.get("crop"),
        **config.get("input_options", {}),
    }
    if not (options["size"] or options["crop"] or options.get("canvas")):
        try:
            reader = make_reader(data, **options)
        except SizesDiffer:
            return options | {"size": USUAL_SIZE}
        # Each split may be of one size while they differ from each other.
        mixed = reader.output == data.stored_size and data.overall.smallest != data.overall.largest
        if mixed or reader.output[0] * reader.output[1] > _MOST_PIXELS:
            return options | {"size": USUAL_SIZE}
    return options


def configured_reader(data: Selection, config: Mapping[str, Any]) -> Reader:
    return make_reader(data, **reader_options(data, config))
