"""A custom ExampleGen on TFX's own executor, and the stock components after it."""

import json

import apache_beam as beam
import tensorflow as tf
import tensorflow_transform as tft
from tensorflow_metadata.proto.v0 import schema_pb2
from tfx import v1 as tfx
from tfx.components.example_gen.base_example_gen_executor import BaseExampleGenExecutor
from tfx.components.example_gen.component import FileBasedExampleGen
from tfx.dsl.components.base.executor_spec import BeamExecutorSpec
from tfx.proto import example_gen_pb2

from benchmarks.peers import converters

_PICTURES = ("image/encoded", "frames/frameT", "video")


def _examples(item, task, options):
    for features in getattr(converters, task)(item, **options):
        example = tf.train.Example()
        for key, values in features.items():
            kind = {bytes: "bytes_list", int: "int64_list", float: "float_list"}[type(values[0])]
            getattr(example.features.feature[key], kind).value.extend(values)
        yield example


@beam.ptransform_fn
def _convert(pipeline, exec_properties, split_pattern):
    task, source, options = json.loads(
        json.loads(exec_properties["input_config"])["splits"][0]["name"]
    )
    return (
        pipeline
        | beam.Create(converters.items(task, source))
        | beam.FlatMap(_examples, task, options)
    )


class Executor(BaseExampleGenExecutor):
    def GetInputSourceToExamplePTransform(self):
        return _convert


def preprocessing_fn(inputs):
    """Channel statistics, the way Transform can get them from plain records: by decoding."""
    key = next(key for key in _PICTURES if key in inputs)

    def sums(data):
        pixels = tf.reshape(tf.cast(tf.io.decode_jpeg(data, 3), tf.float32), [-1, 3])
        return tf.concat(
            [tf.ones([1, len(pixels)]) @ pixels, tf.ones([1, len(pixels)]) @ pixels**2], 1
        )[0] / tf.cast(len(pixels), tf.float32)

    moments = tf.map_fn(
        tf.function(sums), inputs[key].values, fn_output_signature=tf.TensorSpec([6])
    )
    return {
        "moments": tft.mean(moments, reduce_instance_dims=False)[None]
        + tf.zeros([inputs[key].dense_shape[0], 1])
    }


def steps(task, source, options, folder):
    schema = schema_pb2.Schema()
    first = next(_examples(converters.items(task, source)[0], task, options))
    for key, feature in first.features.feature.items():
        kind = {
            "bytes_list": schema_pb2.BYTES,
            "int64_list": schema_pb2.INT,
            "float_list": schema_pb2.FLOAT,
        }[feature.WhichOneof("kind")]
        declared = schema.feature.add(name=key, type=kind)
        if kind == schema_pb2.BYTES:
            declared.image_domain.SetInParent()
    folder.mkdir(parents=True)
    (folder / "schema.pbtxt").write_text(str(schema))
    # The one split's name carries the job to the executor.
    job = example_gen_pb2.Input(
        splits=[{"name": json.dumps([task, str(source), options]), "pattern": "*.pbtxt"}]
    )
    ninth = example_gen_pb2.Output(
        split_config={
            "splits": [{"name": "train", "hash_buckets": 9}, {"name": "eval", "hash_buckets": 1}]
        }
    )
    gen = FileBasedExampleGen(
        str(folder),
        input_config=job,
        output_config=ninth,
        custom_executor_spec=BeamExecutorSpec(Executor),
    )
    imported = tfx.components.ImportSchemaGen(schema_file=str(folder / "schema.pbtxt"))
    examples, declared = gen.outputs["examples"], imported.outputs["schema"]
    statistics = tfx.components.StatisticsGen(examples=examples, schema=declared)
    validator = tfx.components.ExampleValidator(
        statistics=statistics.outputs["statistics"], schema=declared
    )
    transform = tfx.components.Transform(
        examples=examples,
        schema=declared,
        preprocessing_fn=f"{__name__}.preprocessing_fn",
        materialize=False,
        disable_statistics=True,
        disable_analyzer_cache=True,
    )
    return [gen, imported, statistics, validator, transform]
