"""Arithmetic that stays in Python while it can, so that fixed sizes cost no operations."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import tensorflow as tf

from tfx_vision.inputs.draws import Number

Result = TypeVar("Result")


def is_static(*values: Number) -> bool:
    return not any(map(tf.is_tensor, values))


def smaller(a: Number, b: Number) -> Number:
    return min(a, b) if is_static(a, b) else tf.minimum(a, b)


def larger(a: Number, b: Number) -> Number:
    return max(a, b) if is_static(a, b) else tf.maximum(a, b)


def real(value: Number) -> Number:
    return float(value) if is_static(value) else tf.cast(value, tf.float32)


def double(value: Number) -> Number:
    """For sizes that must round as conversion's do."""
    return float(value) if is_static(value) else tf.cast(value, tf.float64)


def precisely(function: Callable[[tf.Tensor], tf.Tensor], value: Number) -> tf.Tensor:
    """For `tf.exp` and `tf.sqrt`, whose float32 kernels round by an element's place in a vector."""
    return tf.cast(function(tf.cast(value, tf.float64)), tf.float32)


def nearest(value: Number) -> Number:
    """The nearest whole number, and at least 1."""
    return (
        max(1, round(value))
        if is_static(value)
        else tf.maximum(1, tf.cast(tf.round(value), tf.int32))
    )


def count_true(flags: Number) -> Number:
    return int(np.sum(flags)) if is_static(flags) else tf.reduce_sum(tf.cast(flags, tf.int32))


def branch(
    condition: Number, when_true: Callable[[], Result], when_false: Callable[[], Result]
) -> Result:
    if is_static(condition):
        return when_true() if condition else when_false()
    return tf.cond(condition, when_true, when_false)
