import numpy as np
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tfx_vision.schemas import fields
from tfx_vision.schemas.wire import decode_example, encode_examples

# Lengths on both sides of where a varint grows.
BLOBS = st.sampled_from([0, 1, 100, 127, 128, 16_370, 16_383, 16_384, 2**21]).map(bytes)
EDGES = st.sampled_from([0, -1, 127, 128, 2**14, 2**56 - 1, 2**56, 2**63 - 1, -(2**63)])
EXAMPLES = st.fixed_dictionaries(
    {
        "i": st.lists(EDGES | st.integers(-(2**63), 2**63 - 1), max_size=40),
        "f": st.lists(st.floats(allow_nan=False), max_size=40),
        "é": st.lists(st.text(), max_size=3),
        "p": st.lists(BLOBS | st.binary(), max_size=3),
    }
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(EXAMPLES, min_size=1, max_size=3), st.integers(1, 2))
def test_tensorflow_reads_back_what_we_serialise(distinct, repeats):
    record = fields.Record()
    record.facts = (
        fields.Int("i", "", None),
        fields.Float("f", "", None),
        fields.Text("é", "", None),
    )
    record.pixels = (fields.Image("p", "", None),)
    examples = distinct * repeats

    for values, (whole, facts) in zip(examples, encode_examples(record, examples), strict=True):
        with np.errstate(over="ignore"):
            wanted = {
                "i": tf.train.Feature(int64_list={"value": values["i"]}),
                "f": tf.train.Feature(float_list={"value": np.float32(values["f"]).tolist()}),
                "é": tf.train.Feature(bytes_list={"value": [t.encode() for t in values["é"]]}),
            }
        assert dict(tf.train.Example.FromString(facts).features.feature) == wanted
        wanted["p"] = tf.train.Feature(bytes_list={"value": values["p"]})
        assert dict(tf.train.Example.FromString(whole).features.feature) == wanted
        assert decode_example(whole)["p"] == values["p"]
