"""Training and evaluation steps under any strategy, with checkpoints that resume exactly."""

import time
from collections.abc import Iterable
from typing import Any

import keras
import tensorflow as tf

from tfx_vision.console import progress_bar, say
from tfx_vision.inputs.reader import Batch
from tfx_vision.models.reference import ReferenceModel, Scores

_LEARNING_RATE = 4e-3
_LOG_EVERY = 10
_MEASURES = ("loss", "error", "baseline_error")


def _score(model: ReferenceModel, batch: Batch) -> Scores:
    batch = model.pose(batch)
    return model.score(model({name: batch[name] for name in model.reader.served}), batch)


class Loop:
    """`folder` keeps the checkpoints. The input needs none: the step says where it resumes."""

    def __init__(
        self, model: ReferenceModel, strategy: Any, steps: int, folder: str, is_chief: bool
    ) -> None:
        self._model, self._strategy, self._steps, self._is_chief = model, strategy, steps, is_chief
        with strategy.scope():
            self._optimizer = keras.optimizers.Adam(
                keras.optimizers.schedules.CosineDecay(_LEARNING_RATE, steps)
            )
            self._optimizer.build(model.trainable_variables)
        variables = [variable.value for variable in (*model.variables, *self._optimizer.variables)]
        self._checkpoints = tf.train.CheckpointManager(
            tf.train.Checkpoint(variables=variables), folder, max_to_keep=2
        )
        if self._checkpoints.restore_or_initialize():
            say(f"Resuming from step {self.step}.")

    @property
    def step(self) -> int:
        return int(self._optimizer.iterations.numpy())

    def train(self, batches: Iterable[Batch], log: Any, checkpoint_seconds: float) -> list[float]:
        """Runs the remaining steps, and returns each one's loss."""
        train_step = tf.function(lambda batch: self._sum(self._update, batch), autograph=False)
        losses, saved = [], time.monotonic()
        with progress_bar("Training", self._steps, initial=self.step, unit="step") as bar:
            for step, batch in zip(range(self.step + 1, self._steps + 1), batches, strict=False):
                losses.append(train_step(batch))
                bar.update()
                if step % _LOG_EVERY == 0 or step == self._steps:
                    # Reading a loss waits for the device, so it is done seldom.
                    losses[-_LOG_EVERY:] = recent = [float(loss) for loss in losses[-_LOG_EVERY:]]
                    with log.as_default(step):
                        tf.summary.scalar("loss", sum(recent) / len(recent))
                if self._is_chief and time.monotonic() - saved >= checkpoint_seconds:
                    self._checkpoints.save(step)
                    saved = time.monotonic()
        return [float(loss) for loss in losses]

    def evaluate(self, batches: Iterable[Batch]) -> dict[str, float]:
        evaluation_step = tf.function(lambda batch: self._sum(self._totals, batch), autograph=False)
        *totals, weight = sum(evaluation_step(batch).numpy().astype(float) for batch in batches)  # type: ignore[misc]
        return {
            name: float(total / weight)
            for name, total in zip(_MEASURES, totals, strict=True)
            if weight
        }

    def _sum(self, step: Any, batch: Batch) -> tf.Tensor:
        per_replica = self._strategy.run(tf.autograph.experimental.do_not_convert(step), (batch,))
        return self._strategy.reduce("SUM", per_replica, axis=None)

    def _update(self, batch: Batch) -> tf.Tensor:
        with tf.GradientTape() as tape:
            scores = _score(self._model, batch)
            # Dividing by the global weight makes the update the same for any number of replicas.
            weight = tf.distribute.get_replica_context().all_reduce(
                "SUM", tf.reduce_sum(scores.weight)
            )
            loss = tf.math.divide_no_nan(
                tf.reduce_sum(scores.loss * scores.weight), tf.stop_gradient(weight)
            )
        variables = self._model.trainable_variables
        self._optimizer.apply(tape.gradient(loss, variables), variables)
        return loss

    def _totals(self, batch: Batch) -> tf.Tensor:
        scores = _score(self._model, batch)
        return tf.stack([tf.reduce_sum(values * scores.weight) for values in (*scores[:-1], 1.0)])
