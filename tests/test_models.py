import json
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

import tfx_vision
from tests.support import batches, encoded, flo, photo, records, write
from tfx_vision.inputs.pipeline import open_reader
from tfx_vision.inputs.serving import preprocess
from tfx_vision.models import loop
from tfx_vision.models.training import run_fn
from tfx_vision.samples.files import save_image, save_video
from tfx_vision.samples.scenes import Scene


def train(dataset, out, steps, base_model=None, **config):
    arguments = SimpleNamespace(
        base_model=base_model,
        train_files=[f"{dataset.path}/Split-train/*"],
        eval_files=[f"{dataset.path}/Split-eval/*"],
        train_steps=steps,
        serving_model_dir=str(out / "model"),
        model_run_dir=str(out),
        transform_output=None,
        custom_config={"batch_size": 8, **config},
    )
    run_fn(arguments)
    return json.loads((out / "metrics.json").read_text())


def requests_for(dataset, batch, served):
    """The stored bytes behind an evaluation batch."""
    found = records(dataset, "eval")
    by_id = {record["source/id"]: record for record in found}
    if dataset.task == "tracking":
        names = [
            [b"%s#%d" % (track, n) for n in pair]
            for track, pair in zip(batch["id"], batch["frame_nos"], strict=True)
        ]
        return {
            key: tf.constant([by_id[pair[i]]["image/encoded"] for pair in names])
            for i, key in enumerate(served)
        }
    return {
        name: tf.constant([by_id[each][key] for each in batch["id"]])
        for name, (key, _) in served.items()
    }


@pytest.mark.parametrize(
    ("task", "steps", "config", "share_of_baseline"),
    [
        ("triplets", 120, {"crop": (48, 64)}, 0.9),
        ("segmentation", 80, {"size": (48, 72), "crop": (40, 64)}, 0.5),
        ("classification", 80, {"size": (32, 32)}, 0.3),
        ("boxes", 250, {}, 0.8),
        ("thumbnails", 80, {"size": (48, 64)}, 0.4),
        ("flow", 60, {}, 0.3),
        ("tracking", 20, {}, 0.15),
    ],
)
def test_each_model_beats_its_baseline_and_serves_the_evaluation_batch(
    sample, tmp_path, task, steps, config, share_of_baseline
):
    _, dataset = sample(task)
    metrics = train(dataset, tmp_path, steps, **config)
    assert metrics["eval"]["error"] < share_of_baseline * metrics["eval"]["baseline_error"]
    assert list(tmp_path.glob("events.out.tfevents.*"))

    batch = batches(dataset, split="eval", batch_size=3, **config)[0]
    requests = requests_for(dataset, batch, open_reader(dataset, "eval", **config).served)
    served = tf.saved_model.load(str(tmp_path / "model"))
    for key, value in served.signatures["preprocess"](**requests).items():
        np.testing.assert_allclose(value, batch[key], atol=1e-6)
    outputs = served.signatures["serving_default"](**requests)
    assert all(len(value) == 3 and np.isfinite(value).all() for value in outputs.values())
    if task == "classification":
        assert (outputs["label"].numpy() == batch["label"]).sum() >= 2


def test_clips_without_classes_train_a_flow_estimator(raw, tmp_path):
    for seed in range(60):
        scene = Scene(seed, (32, 32), shapes=0)
        write(raw / f"{seed}_flow.flo", flo(scene.render(0).flow))
        for time in (0, 1):
            save_image(raw / f"{seed}_img{time + 1}.png", scene.render(time).pixels)
    scores = train(tfx_vision.convert("flow", raw, tmp_path / "dataset"), tmp_path, 300)["eval"]
    assert scores["error"] < 0.8 * scores["baseline_error"]


@pytest.mark.parametrize(
    "options",
    [{"height": 20, "width": 20, "fit": fit} for fit in ("stretch", "crop", "pad")]
    + [{"max_side": 25}],
)
def test_serving_repeats_what_conversion_did_to_a_source_file(convert, raw, options):
    data = encoded(photo(0, (45, 70)))
    write(raw / "a" / "x.png", data)
    dataset = convert("classification", raw, **options)
    served = preprocess(open_reader(dataset, "train"), {"image": tf.constant([data])})[
        "image"
    ].numpy()
    assert np.abs(served.astype(int) - batches(dataset, normalize=False)[0]["image"]).max() <= 1


@pytest.mark.parametrize(
    ("size", "options"),
    [
        ((180, 320), {"max_side": 184}),
        ((375, 500), {"max_side": 150}),
        ((400, 600), {"height": 299, "width": 299, "fit": "crop"}),
    ],
)
def test_serving_rounds_half_a_pixel_as_conversion_does(convert, raw, size, options):
    data = encoded(photo(0, size))
    write(raw / "a" / "x.png", data)
    dataset = convert("classification", raw, **options)
    served = preprocess(open_reader(dataset, "train"), {"image": tf.constant([data])})["image"]
    read = batches(dataset, normalize=False)[0]["image"]
    assert np.abs(served.numpy().astype(int) - read).max() <= 1


def test_a_classifier_is_not_trained_on_clips_without_a_class(convert, raw, tmp_path):
    for name in "ab":
        save_video(raw / f"{name}.mp4", [photo(ord(name) + n) for n in range(2)])
    dataset = convert("flow", raw, clip_length=2, classes=write(tmp_path / "c.txt", "run\nsit"))
    with pytest.raises(tfx_vision.DataError, match="no labels to train on"):
        train(dataset, tmp_path, 2)


@pytest.mark.parametrize("options", [{}, {"max_side": 25}])
def test_serving_repeats_the_levels_of_16_bit_files_alone(convert, raw, options):
    picture = photo(0, (45, 70))
    files = [encoded(picture[..., 0].astype(np.uint16) * 20), encoded(picture)]
    for number, data in enumerate(files):
        write(raw / "a" / f"{number}.png", data)
    dataset = convert(
        "classification", raw, splits="train=1", black_level=900, white_level=4095, **options
    )
    served = preprocess(open_reader(dataset, "train"), {"image": tf.constant(files)})["image"]
    read = {batch["id"][0]: batch["image"][0] for batch in batches(dataset, normalize=False)}
    assert np.abs(served.numpy().astype(int) - [read[b"a/0.png"], read[b"a/1.png"]]).max() <= 1


def test_training_continues_from_the_same_batch_after_it_dies(sample, tmp_path, monkeypatch):
    _, dataset = sample("classification")
    whole = train(dataset, tmp_path / "whole", 14)
    save = tf.train.CheckpointManager.save

    def die_at_step_8(manager, step):
        if step == 8:
            raise KeyboardInterrupt
        save(manager, step)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop.tf.train.CheckpointManager, "save", die_at_step_8)
        train(dataset, tmp_path / "cut", 14, checkpoint_seconds=0)
    resumed = train(dataset, tmp_path / "cut", 14)
    assert resumed["resumed_from"] == 7
    assert (resumed["last_loss"], resumed["eval"]) == (
        pytest.approx(whole["last_loss"]),
        pytest.approx(whole["eval"]),
    )


def test_training_starts_from_a_base_model_of_the_same_classes(sample, tmp_path):
    _, dataset = sample("classification")
    cold, base = train(dataset, tmp_path / "cold", 30), str(tmp_path / "cold/model")
    names = tf.saved_model.load(base).class_names.numpy()
    assert [name.decode() for name in names] == dataset.class_names
    assert train(dataset, tmp_path / "warm", 1, base)["first_loss"] < 0.8 * cold["first_loss"]
    with pytest.raises(tfx_vision.UsageError, match="Leave base_model out"):
        train(sample("segmentation")[1], tmp_path / "other", 1, base)
    with pytest.raises(tfx_vision.UsageError, match="Did you mean batch_size"):
        train(dataset, tmp_path / "misspelt", 1, batchsize=4)
