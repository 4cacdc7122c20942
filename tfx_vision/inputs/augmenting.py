"""What `input_fn`'s `augment` asks for: the task's own steps, and the user's functions."""

from collections.abc import Callable, Iterable, Mapping

import tensorflow as tf

from tfx_vision.errors import UsageError
from tfx_vision.inputs.reader import Batch, Reader

Augmentation = Callable[[Batch, tf.Tensor], Batch]
Augment = bool | str | Augmentation | Iterable[str | Augmentation] | None


def chosen_steps(augment: Augment, reader: Reader) -> tuple[set[str], list[Augmentation]]:
    if isinstance(augment, bool) or augment is None:
        return set(reader.usual_steps if augment else ()), []
    if callable(augment):
        return set(reader.usual_steps), [augment]
    is_list = isinstance(augment, Iterable) and not isinstance(augment, str | Mapping)
    wanted = list(augment) if is_list else [augment]
    for step in wanted:
        if not (callable(step) or step in ("usual", *reader.steps)):
            raise UsageError(
                f"{step!r} is not an augmentation of this task. List the wanted ones among "
                f"{', '.join(reader.steps)}, usual, and your own functions."
            )
    steps = {step for step in wanted if isinstance(step, str)}
    usual = reader.usual_steps if "usual" in steps else ()
    return steps.union(usual), [step for step in wanted if callable(step)]


def apply_own(function: Augmentation, example: Batch, seed: tf.Tensor) -> Batch:
    result = function(example, seed)
    if not isinstance(result, Mapping):
        # AutoGraph keeps only built-in types of error.
        raise TypeError(
            f"The augmentation {getattr(function, '__name__', function)} returns "
            f"{type(result).__name__}. Return the whole example: example | {{key: changed}}"
        )
    return dict(result)
