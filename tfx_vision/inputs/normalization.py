"""uint8 pixels to model input, in the input pipeline or as a layer on the device."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tfx_vision.errors import UsageError
from tfx_vision.inputs.reader import reader_class
from tfx_vision.inputs.selection import Selection, custom_config
from tfx_vision.schemas.statistics import Statistics

Normalize = bool | str | tuple[Sequence[float] | float, Sequence[float] | float]


class Scaling(NamedTuple):
    """Per channel, on the 0..255 scale."""

    mean: tuple[float, ...]
    std: tuple[float, ...]


PRESETS = {
    "unit": Scaling((0.0,) * 3, (255.0,) * 3),
    "none": Scaling((0.0,) * 3, (1.0,) * 3),
    "kitti": Scaling((89.4767, 96.2149, 93.3779), (71.7813, 76.4437, 80.0591)),
    "vistas": Scaling((105.6721, 118.0413, 121.7196), (64.5505, 67.9890, 76.0227)),
    "cityscapes": Scaling((73.2730, 82.7704, 72.4525), (46.2474, 47.0882, 46.4506)),
    "pg": Scaling((115.7738, 114.2015, 112.9132), (64.8986, 67.8520, 74.0758)),
    "imagenet": Scaling((123.68, 116.78, 103.94), (58.395, 57.12, 57.375)),
}
MEASURED = "measured"
# A channel that never varies would otherwise be divided by zero.
_LEAST_STD = 1.0


def measured(statistics: Statistics) -> Scaling:
    return Scaling(statistics.mean, tuple(max(std, _LEAST_STD) for std in statistics.std))


def as_configured(normalize: Normalize, dataset: Any) -> Normalize:
    """For the Trainer's FnArgs, True means what its `custom_config` says."""
    return (
        (custom_config(dataset).get("normalize", True) or "none")
        if normalize is True
        else normalize
    )


def scaling_name(normalize: Normalize, selection: Selection) -> str | None:
    if normalize is True:
        return reader_class(selection.first.task).normalization
    return normalize.lower() if isinstance(normalize, str) else None


def require_scaling_name(name: str) -> None:
    if name.lower() not in (known := [MEASURED, *PRESETS]):
        raise UsageError(f"normalize={name!r} is not one of: {', '.join(known)}")


def choose_scaling(normalize: Normalize, selection: Selection) -> Scaling:
    name = scaling_name(normalize, selection)
    if name == MEASURED:
        return measured(selection.training_statistics)
    if name is not None:
        require_scaling_name(name)
        return PRESETS[name]
    try:
        mean, std = (np.broadcast_to(np.asarray(part, float), 3) for part in normalize)  # type: ignore[union-attr]
    except (TypeError, ValueError):
        raise UsageError(
            f"normalize={normalize!r} should be True, False, a preset or (mean, std)"
        ) from None
    if not (np.isfinite(mean).all() and (std > 0).all()):
        raise UsageError(f"normalize={normalize!r} needs a finite mean and a std above 0")
    if 0 < mean.max() < 1 and std.max() < 1:
        raise UsageError(
            f"normalize={normalize!r} looks like the 0..1 scale. Multiply both by 255."
        )
    return Scaling(tuple(mean.tolist()), tuple(std.tolist()))


def normalized(pixels: tf.Tensor, scaling: Scaling) -> tf.Tensor:
    # Broadcasting over whole rows is several times faster than over three channels.
    width = pixels.shape[-2]
    rows = tf.cast(tf.reshape(pixels, [-1, width * 3]), tf.float32)
    mean, std = (np.tile(np.array(part, np.float32), width) for part in scaling)
    if any(scaling.mean):
        rows = (rows - mean) / std
    elif set(scaling.std) != {1}:
        rows /= scaling.std[0] if len(set(scaling.std)) == 1 else std
    return tf.ensure_shape(tf.reshape(rows, tf.shape(pixels)), pixels.shape)


def normalizing_layer(
    dataset: Any, normalize: Normalize = True, *, keras: Any = None, **layer_options: Any
) -> Any:
    """The layer that does on the device what `input_fn(normalize=...)` does on the host.

    It is Keras's own `Rescaling`, so it saves and loads anywhere, and follows the mixed-precision
    policy or a `dtype`. Pass `keras=tf_keras` for Keras 2.
    """
    scaling = choose_scaling(as_configured(normalize, dataset), Selection.of(dataset, "train"))
    return rescaling(scaling, keras, **layer_options)


def rescaling(scaling: Scaling, keras: Any = None, **layer_options: Any) -> Any:
    if keras is None:
        import keras as keras3

        keras = keras3
    mean, std = np.array(scaling)
    return keras.layers.Rescaling((1 / std).tolist(), (-mean / std).tolist(), **layer_options)
