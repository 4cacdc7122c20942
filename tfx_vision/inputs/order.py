"""Which example stands at each position of the stream: a pure function of seed and position."""

from dataclasses import dataclass

import tensorflow as tf

# With the default of 4, neighbouring indices correlate at 0.41.
_ROUNDS = 16
# The shuffle walks a 16-bit cycle until it lands in range, which is slow for a tiny range.
_SORTED_BELOW = 256


def permute(index: tf.Tensor, count: int, seed: int, epoch: tf.Tensor) -> tf.Tensor:
    """Applies to each index its epoch's permutation of `range(count)`."""
    if count < _SORTED_BELOW:
        names = tf.strings.as_string(epoch)[:, None] + [
            f"/{seed}/{place}" for place in range(count)
        ]
        ranks = tf.argsort(tf.strings.to_hash_bucket_strong(names, 2**62, [0, 0]), stable=True)
        return tf.cast(tf.gather(ranks, index, batch_dims=1), tf.int64)
    # The op takes 32 bits of each seed.
    seeds = tf.stack(
        [tf.fill(tf.shape(epoch), tf.constant(part, tf.int64)) for part in divmod(seed, 2**32)]
        + [epoch],
        1,
    )

    def shuffle(values: tf.Tensor, highest: int) -> tf.Tensor:
        return tf.raw_ops.RandomIndexShuffle(
            index=values, seed=seeds, max_index=tf.constant(highest, tf.int64), rounds=_ROUNDS
        )

    if (count - 1).bit_count() > 1:
        return shuffle(index, count - 1)
    # The op sizes its cipher one bit short when `max_index` is a power of two. So permute one
    # value more, and step over it.
    once = shuffle(index, count)
    return tf.where(once == count, shuffle(once, count), once)


@dataclass(frozen=True)
class Order:
    """With `run` above 1, a batch row reads that many neighbouring examples, step after step."""

    count: int
    batch_size: int
    seed: int
    shuffle: bool
    run: int = 1

    def examples(self, positions: tf.Tensor) -> tf.Tensor:
        epoch, place = positions // self.count, positions % self.count
        if not self.shuffle:
            return place
        block = self.batch_size * self.run
        in_runs = self.count // block * block
        if self.run == 1 or not in_runs:
            return permute(place, self.count, self.seed, epoch)
        lane = tf.minimum(place, in_runs - 1) // block * self.batch_size + place % self.batch_size
        start = permute(lane, in_runs // self.run, self.seed, epoch) * self.run
        example = start + place // self.batch_size % self.run
        if rest := self.count - in_runs:
            single = in_runs + permute(tf.maximum(place - in_runs, 0), rest, self.seed, epoch)
            example = tf.where(place < in_runs, example, single)
        # Runs begin at other records each epoch.
        return (
            example + permute(tf.zeros_like(place), self.count, self.seed + 1, epoch)
        ) % self.count
