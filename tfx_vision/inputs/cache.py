"""Decoded pictures, kept in memory from one epoch to the next."""

from collections.abc import Callable

import tensorflow as tf

_USED = 0


class PictureCache:
    """Keeps the first pictures that fit, and evicts none.

    A shuffled epoch has no locality, so no other choice would hit more often. The key is a hash of
    the encoded bytes, which lets overlapping windows share their frames.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        # Anonymous tables are freed with the last dataset that uses them.
        with tf.device("CPU:0"):
            self._pictures, self._bytes = (
                tf.lookup.experimental.MutableHashTable(
                    tf.int64, dtype, missing, experimental_is_anonymous=True
                )
                for dtype, missing in ((tf.string, ""), (tf.int64, 0))
            )

    def decoded(
        self,
        data: tf.Tensor,
        decode: Callable[[tf.Tensor], tf.Tensor],
        dtype: tf.DType,
        channels: int,
    ) -> tf.Tensor:
        """What `decode` makes of `data`, flattened."""
        # A grey PNG can be both a picture and a mask.
        key = tf.strings.to_hash_bucket_fast(data, 2**63 - 1) - channels
        kept = self._pictures.lookup(key)
        return tf.cond(
            tf.strings.length(kept) > 0,
            lambda: tf.io.decode_raw(kept, dtype),
            lambda: self._keep(key, tf.reshape(decode(data), [-1])),
        )

    def _keep(self, key: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        size = tf.size(values, tf.int64) * values.dtype.size
        used = self._bytes.lookup(tf.constant(_USED, tf.int64)) + size

        def insert() -> tf.Tensor:
            self._bytes.insert(tf.constant(_USED, tf.int64), used)
            # A serialised tensor ends with its values.
            self._pictures.insert(
                key, tf.strings.substr(tf.io.serialize_tensor(values), -size, size)
            )
            return values

        return tf.cond(used <= self._limit, insert, lambda: values)
