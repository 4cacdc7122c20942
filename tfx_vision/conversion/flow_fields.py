"""Flow fields as they are stored, with the numbers that describe them."""

from typing import NamedTuple

import numpy as np

from tfx_vision.errors import BadItem
from tfx_vision.media.flow import FlowField
from tfx_vision.media.geometry import Array, Placement


class StoredField(NamedTuple):
    data: bytes
    valid: Array | None
    known: int
    total_length: float
    longest: float
    non_finite: int

    @classmethod
    def of(cls, field: FlowField, placement: Placement, dtype: str) -> "StoredField":
        vectors, valid = placement.flow(field.vectors, field.valid)
        # OpenCV's own magnitude rounds differently with the buffer's alignment.
        squares = np.square(vectors)
        lengths = np.sqrt(squares[..., 0] + squares[..., 1])
        longest = float(lengths.max())
        if longest > np.finfo(dtype).max:
            raise BadItem(
                f"has a vector of {longest:.0f} pixels, too long for float16; use float32"
            )
        return cls(
            vectors.astype(dtype, copy=False).tobytes(),
            valid,
            lengths.size if valid is None else int(np.count_nonzero(valid)),
            float(lengths.sum(dtype=np.float64)),
            longest,
            field.non_finite,
        )
