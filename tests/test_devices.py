"""Batches for Keras, XLA and distribution strategies."""

import json
import os
import socket
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras

import tfx_vision
from tests.support import ROOT, batches, python
from tfx_vision.inputs.devices import without_strings
from tfx_vision.inputs.reader import reader_class
from tfx_vision.schemas.tasks import TASK_NAMES

TRAIN = """
import sys, types, tensorflow as tf
dataset, out, devices = sys.argv[1:]
if int(devices) > 1:
    cpu = tf.config.list_physical_devices("CPU")[0]
    parts = [tf.config.LogicalDeviceConfiguration()] * int(devices)
    tf.config.set_logical_device_configuration(cpu, parts)
from tfx_vision.models.training import run_fn
run_fn(types.SimpleNamespace(
    train_files=[dataset + "/Split-train/*"], eval_files=[dataset + "/Split-eval/*"],
    serving_model_dir=out + "/model", model_run_dir=out, transform_output=None,
    train_steps=12, custom_config={"batch_size": 8},
))
"""


@pytest.mark.parametrize("task", TASK_NAMES)
def test_uint8_batches_compile_under_xla_and_the_layer_normalises_as_the_host_does(sample, task):
    _, dataset = sample(task)
    options = {"canvas": (64, 96)} if task == "thumbnails" else {}
    layer, keys = tfx_vision.normalizing_layer(dataset), reader_class(task).images
    batch = next(
        iter(
            tfx_vision.input_fn(dataset, "eval", 2, normalize=False, **options).map(without_strings)
        )
    )
    assert {batch[key].dtype for key in keys} == {tf.uint8}
    on_device = tf.function(
        lambda b: b | {key: layer(b[key]) for key in keys}, jit_compile=True, autograph=False
    )(batch)
    on_host = batches(dataset, split="eval", batch_size=2, **options)[0]
    for key, value in on_device.items():
        np.testing.assert_allclose(value, on_host[key], atol=1e-5)
    inputs, target, weight = tfx_vision.keras_input(dataset, "eval", 2, **options).element_spec
    assert weight.shape.as_list() == target.shape.as_list()[: weight.shape.rank]
    assert tf.string not in {spec.dtype for spec in tf.nest.flatten(inputs)}


@pytest.mark.parametrize("library", [keras, tf_keras])
def test_the_layer_follows_a_mixed_precision_type(sample, library):
    _, dataset = sample("segmentation")
    layer = tfx_vision.normalizing_layer(dataset, keras=library, dtype="mixed_float16")
    result = layer(tf.fill([1, 1, 1, 3], np.uint8(200)))
    assert result.dtype == tf.float16
    np.testing.assert_allclose(
        result[0, 0, 0], (200 - np.array(dataset.mean)) / dataset.std, atol=0.01
    )


@pytest.mark.parametrize("library", [keras, tf_keras])
def test_void_and_padding_never_reach_the_loss_in_keras(sample, library):
    _, dataset = sample("segmentation")
    model = library.Sequential(
        [tfx_vision.normalizing_layer(dataset, keras=library), library.layers.Dense(4)]
    )
    model.compile(
        "adam",
        library.losses.SparseCategoricalCrossentropy(from_logits=True),
        weighted_metrics=["accuracy"],
    )
    for name in ("train_step", "test_step") * (library is tf_keras):
        # AutoGraph would spend half a minute rewriting Keras 2 itself.
        step = getattr(model, name)
        setattr(model, name, tf.autograph.experimental.do_not_convert(lambda b, f=step: f(b)))
    model.fit(
        tfx_vision.keras_input(dataset, batch_size=4, normalize=False, device="CPU:0"),
        steps_per_epoch=3,
        verbose=0,
    )
    scores = model.evaluate(
        tfx_vision.keras_input(dataset, "eval", 64, normalize=False), verbose=0, return_dict=True
    )
    (batch,) = batches(dataset, split="eval", batch_size=dataset.counts["eval"], normalize=False)
    label, logits = batch["label"][..., 0], np.asarray(model(batch["image"]))
    known = label != 255
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(
        label[known].astype(int), logits[known]
    ).numpy()
    assert scores["loss"] == pytest.approx(losses.sum() / label.size, rel=1e-3)
    assert scores["accuracy"] == pytest.approx((logits.argmax(-1) == label)[known].mean(), abs=1e-4)


EVALUATE = """
import sys, tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
import keras, tfx_vision
dataset = tfx_vision.open_dataset(sys.argv[1])
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
loss, layers = keras.losses.SparseCategoricalCrossentropy(from_logits=True), keras.layers
with strategy.scope():
    model = keras.Sequential([
        keras.Input((None, None, 3)), tfx_vision.normalizing_layer(dataset),
        layers.Conv2D(len(dataset.class_names), 3), layers.GlobalMaxPooling2D(),
    ])
    model.compile("adam", loss)
count = dataset.counts["eval"]
whole = next(iter(tfx_vision.input_fn(dataset, "eval", count, normalize=False)))
truth = float(loss(whole["label"], model(whole["image"])))
for batch_size in (count // 2 * 2 - 2, 2 * count + 2):
    shares = tfx_vision.distributed_input(strategy, dataset, "eval", batch_size, keras=True)
    assert abs(model.evaluate(shares, verbose=0) - truth) < 1e-4 * truth
"""


def test_keras_gives_the_true_mean_loss_on_two_devices(sample):
    python(EVALUATE, sample("classification")[1].path)


def test_two_devices_and_two_workers_train_as_one_does(sample, tmp_path):
    _, dataset = sample("classification")
    for devices in (1, 2):
        python(TRAIN, dataset.path, tmp_path / f"devices{devices}", devices)
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (one, two)]}
    workers = [
        subprocess.Popen(
            [sys.executable, "-c", TRAIN, dataset.path, tmp_path / "workers", "1"],
            env=os.environ
            | {
                "TF_CONFIG": json.dumps(
                    {"cluster": cluster, "task": {"type": "worker", "index": index}}
                )
            },
            cwd=ROOT,
        )
        for index in (0, 1)
    ]
    try:
        assert [worker.wait(240) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    alone, *together = (
        json.loads((tmp_path / name / "metrics.json").read_text())
        for name in ("devices1", "devices2", "workers")
    )
    for metrics in together:
        assert metrics["replicas"] == 2
        assert metrics["last_loss"] == pytest.approx(alone["last_loss"], rel=1e-3)
        assert metrics["eval"] == pytest.approx(alone["eval"], rel=1e-3)
    assert "serving_default" in tf.saved_model.load(str(tmp_path / "workers" / "model")).signatures


def test_a_triplets_target_is_on_the_scale_that_the_layer_gives_its_inputs(sample):
    _, dataset = sample("triplets")
    _, target, _ = next(iter(tfx_vision.keras_input(dataset, "eval", 2, normalize=False)))
    (stored, *_) = batches(dataset, split="eval", batch_size=2, normalize=False)
    np.testing.assert_allclose(target, stored["frameT"] / 255, atol=1e-6)
