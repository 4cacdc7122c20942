"""An example's random choices: a pure function of the seed and its position."""

from collections.abc import Collection, Sequence
from typing import Any

import tensorflow as tf

Number = Any
"""A Python number where it is known while tracing, else a scalar tensor."""

_MOST_DRAWS = 12
# As many as float32 tells apart.
_LEVELS = 2**24


def hashes_of(seeds: tf.Tensor, uses: Sequence[str], below: int) -> tf.Tensor:
    """A whole number for each seed and use. TensorFlow's random operations take only one seed."""
    names = tf.strings.reduce_join(tf.strings.as_string(seeds), -1, keepdims=True, separator="/")
    return tf.strings.to_hash_bucket_fast(names + list(uses), below)


def units_of(seeds: tf.Tensor) -> tf.Tensor:
    """Numbers from 0 to under 1 for each seed."""
    uses = [f"/{number}" for number in range(_MOST_DRAWS)]
    return tf.cast(hashes_of(seeds, uses, _LEVELS), tf.float32) / _LEVELS


class Draws:
    """A step that is off gives its neutral value, and leaves the other steps' draws alone."""

    def __init__(self, units: tf.Tensor | None = None, steps: Collection[str] = ()) -> None:
        self._steps = steps
        self._units = iter(tf.unstack(units) if steps else ())

    def on(self, step: str) -> bool:
        return step in self._steps

    def _unit(self, step: str) -> tf.Tensor | None:
        unit = next(self._units) if self._steps else None
        return unit if self.on(step) else None

    def chance(self, step: str, probability: float = 0.5) -> Number:
        unit = self._unit(step)
        return False if unit is None else unit < probability

    def uniform(self, step: str, low: float, high: float, neutral: float) -> Number:
        unit = self._unit(step)
        return neutral if unit is None else low + (high - low) * unit

    def up_to(self, step: str, highest: Number, neutral: Number) -> Number:
        """A whole number from 0 to `highest`, inclusive."""
        unit = self._unit(step)
        if unit is None or (isinstance(highest, int) and highest == 0):
            return neutral
        return tf.minimum(tf.cast(unit * tf.cast(highest + 1, tf.float32), tf.int32), highest)
