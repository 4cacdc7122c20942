import numpy as np
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tfx_vision.schemas import fields
from tfx_vision.schemas.wire import decode_example, encode_example

# Lengths on both sides of where a varint grows.
BLOBS = st.sampled_from([0, 1, 100, 127, 128, 16_370, 16_383, 16_384, 2**21]).map(bytes)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(-(2**63), 2**63 - 1), max_size=40),
    st.lists(st.floats(allow_nan=False), max_size=40),
    st.lists(st.text(), max_size=3),
    st.lists(BLOBS | st.binary(), max_size=3),
)
def test_tensorflow_reads_back_what_we_serialise(numbers, reals, texts, pictures):
    record = fields.Record()
    record.facts = (
        fields.Int("i", "", None),
        fields.Float("f", "", None),
        fields.Text("é", "", None),
    )
    record.pixels = (fields.Image("p", "", None),)
    whole, facts = encode_example(record, {"i": numbers, "f": reals, "é": texts, "p": pictures})

    with np.errstate(over="ignore"):
        wanted = {
            "i": tf.train.Feature(int64_list={"value": numbers}),
            "f": tf.train.Feature(float_list={"value": np.float32(reals).tolist()}),
            "é": tf.train.Feature(bytes_list={"value": [text.encode() for text in texts]}),
        }
    assert dict(tf.train.Example.FromString(facts).features.feature) == wanted
    wanted["p"] = tf.train.Feature(bytes_list={"value": pictures})
    assert dict(tf.train.Example.FromString(whole).features.feature) == wanted
    assert decode_example(whole)["p"] == pictures
