import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_data_validation as tfdv
import tensorflow_transform as tft
from tfx import v1 as tfx
from tfx_bsl.public import tfxio

import tfx_vision
from tests.support import batches, ids, numbered, photo, records, write
from tfx_vision import components, pipelines
from tfx_vision.components import executors, transform
from tfx_vision.components.example_gen import example_gen_class
from tfx_vision.conversion import worker
from tfx_vision.conversion.beam_args import IN_PROCESS_RUNNER
from tfx_vision.models.preprocessing import measured_scaling
from tfx_vision.samples.files import save_image, save_video
from tfx_vision.samples.tasks import write_sample
from tfx_vision.schemas.tasks import TASK_NAMES

pytestmark = pytest.mark.pipeline


def launch(root, *steps, beam_args=()):
    metadata = tfx.orchestration.metadata.sqlite_metadata_connection_config(
        str(root / "metadata.db")
    )
    pipeline = tfx.dsl.Pipeline(
        "test",
        str(root),
        metadata,
        list(steps),
        enable_cache=True,
        beam_pipeline_args=list(beam_args),
    )
    tfx.orchestration.LocalDagRunner().run(pipeline)


def outputs(root, key):
    return sorted(root.glob(f"*/{key}/*"), key=lambda path: int(path.name))


def stock_preprocessing_fn(inputs):
    return {
        "height": tft.scale_to_0_1(tf.cast(inputs["image/height"], tf.float32)),
        "frame": inputs["frames/frame0"],
    }


def stock_run_fn(fn_args):
    schema = tfdv.load_schema_text(fn_args.schema_path)
    rows = fn_args.data_accessor.tf_dataset_factory(
        fn_args.train_files, tfxio.TensorFlowDatasetOptions(batch_size=1, num_epochs=1), schema
    )
    counts = [sum(1 for _ in rows), len(tfx_vision.input_fn(fn_args, batch_size=1, epochs=1))]
    write(Path(fn_args.serving_model_dir) / "counts.json", json.dumps(counts))


def test_triplet_example_gen_feeds_unmodified_components(tmp_path):
    videos = write_sample("triplets", tmp_path / "raw", count=4, frames=9)
    gen = components.TripletExampleGen(input_base=videos, height=32, width=48)
    examples = gen.outputs["examples"]
    statistics = tfx.components.StatisticsGen(examples=examples)
    schema = tfx.components.SchemaGen(statistics=statistics.outputs["statistics"])
    validator = tfx.components.ExampleValidator(
        statistics=statistics.outputs["statistics"], schema=gen.outputs["schema"]
    )
    transform = tfx.components.Transform(
        examples=examples,
        schema=schema.outputs["schema"],
        preprocessing_fn=f"{__name__}.stock_preprocessing_fn",
        disable_statistics=True,
    )
    trainer = tfx.components.Trainer(
        examples=examples,
        schema=schema.outputs["schema"],
        transform_graph=transform.outputs["transform_graph"],
        run_fn=f"{__name__}.stock_run_fn",
    )
    # Naming an image stops TFX from building an sdist of itself.
    launch(
        tmp_path,
        gen,
        statistics,
        schema,
        validator,
        transform,
        trainer,
        beam_args=[f"--runner={IN_PROCESS_RUNNER}", "--sdk_container_image=unused"],
    )
    train = tfx_vision.open_dataset(outputs(tmp_path, "examples")[0]).counts["train"]
    assert json.loads(next(tmp_path.rglob("counts.json")).read_text()) == [train, train]
    assert (
        tfdv.load_stats_binary(
            str(outputs(tmp_path, "statistics")[0] / "Split-train/FeatureStats.pb")
        )
        .datasets[0]
        .num_examples
        == train
    )
    found = tfdv.utils.anomalies_util.load_anomalies_binary(
        str(outputs(tmp_path, "anomalies")[0] / "Split-train/SchemaDiff.pb")
    )
    assert not found.anomaly_info


def test_run_trains_caches_stops_on_errors_and_prunes(tmp_path):
    raw, out = (
        write_sample("segmentation", tmp_path / "raw", count=24, size=(32, 32)),
        tmp_path / "raw" / "out",
    )
    mine = write(out / "notes.txt", "mine")
    options = {
        "train_steps": 3,
        "batch_size": 4,
        "classes": write(tmp_path / "classes.txt", "a\nb\nc\nd"),
    }
    first = pipelines.run("segmentation", raw, out, **options)
    assert (first.cached, first.verdict.passed, first.metrics["steps"]) == ([], True, 3)
    assert (out / "model" / "saved_model.pb").exists() and "Validation passed" in (
        out / "report.html"
    ).read_text()

    graph = tft.TFTransformOutput(str(outputs(out / "pipeline", "transform_graph")[0]))
    serialized = next(
        iter(
            tf.data.TFRecordDataset(
                first.dataset.file(first.dataset.split("eval").shards[0].records_path("eval"))
            )
        )
    )
    transformed = graph.transform_features_layer()(
        tf.io.parse_example([serialized], graph.raw_feature_spec())
    )
    np.testing.assert_allclose(
        transformed["image"], batches(out, split="eval")[0]["image"], atol=1e-4
    )
    counts = np.bincount(np.concatenate([b["label"].ravel() for b in batches(out)]))[:4]
    np.testing.assert_allclose(
        transformed["class_weights"][0], counts.sum() / (4 * counts), rtol=1e-5
    )

    shutil.rmtree(out / "dataset")
    again = pipelines.run("segmentation", raw, out, workers=1, **options)
    assert {"SegmentationExampleGen", "VisionTransform", "VisionTrainer"} <= set(again.cached)
    assert len(records(out / "dataset")) == 24

    save_image(raw / "masks" / "scene00003.png", np.full((32, 32), 9, np.uint8))
    with pytest.raises(tfx_vision.DataError, match=r"(?s)scene00003.*Nothing was trained"):
        pipelines.run("segmentation", raw, out, **options)
    assert "Validation failed" in (out / "report.html").read_text()
    assert len(outputs(out / "pipeline", "model")) == 1

    (raw / "masks" / "scene00003.png").write_bytes((raw / "masks" / "scene00004.png").read_bytes())
    module = write(
        tmp_path / "mine" / "mine.py",
        "import os\ndef run_fn(a):\n    os.makedirs(a.serving_model_dir + '/marker')\n",
    )
    assert pipelines.run("segmentation", raw, out, module_file=module, **options).metrics == {}
    assert [path.name for path in (out / "model").iterdir()] == ["marker"]
    first = module.read_text()
    for marker in ("one", "edited"):
        write(module.with_name("settings.py"), f"MARKER = {marker!r}")
        write(module, "import settings\n" + first.replace("'/marker'", "'/' + settings.MARKER"))
        pipelines.run("segmentation", raw, out, module_file=module, **options)
        assert [path.name for path in (out / "model").iterdir()] == [marker]
    for name, path in (("baseline", out), ("schema", out / "dataset" / "schema.pbtxt")):
        with pytest.raises(tfx_vision.UsageError, match="is what this run writes anew"):
            pipelines.run("segmentation", raw, out, **{name: path})
    assert pipelines.prune(out) > 0
    assert [len(outputs(out / "pipeline", key)) for key in ("examples", "model")] == [1, 1]
    assert len(records(out / "dataset")) == 24 and mine.read_text() == "mine"


def test_run_mends_a_damaged_shard_and_leaves_its_report_when_training_fails(tmp_path):
    raw, out = write_sample("classification", tmp_path / "raw", count=12), tmp_path / "out"
    module = write(tmp_path / "mine" / "failing.py", "def run_fn(a):\n    raise KeyError('mine')\n")

    def fail():
        with pytest.raises(KeyError, match="mine"):
            pipelines.run("classification", raw, out, module_file=module)
        return {path.name: path.read_bytes() for path in out.glob("dataset/Split-train/*")}

    whole = fail()
    assert "Validation passed" in (out / "report.html").read_text()
    with next(out.glob("dataset/Split-train/*")).open("r+b") as shard:
        shard.write(bytes(64))
    assert fail() == whole
    (outputs(out / "pipeline", "examples")[-1] / "rejects.jsonl").unlink()
    assert fail() == whole
    assert len(outputs(out / "pipeline", "examples")) == 3
    pipelines.prune(out)
    assert len(outputs(out / "pipeline", "examples")) == 1


def test_one_group_trains_without_evaluating_and_data_stages_leave_the_gpu_alone(
    tmp_path, monkeypatch
):
    save_video(tmp_path / "raw" / "pan" / "a.mp4", numbered(5, (16, 16)))
    hidden, start = [], executors.subprocess.run
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(executors, "sees_gpu", lambda: True)
    monkeypatch.setattr(
        executors.subprocess,
        "run",
        lambda line, **k: (
            ("cpu_child" in line[-1] and hidden.append(k["env"]["CUDA_VISIBLE_DEVICES"]))
            or start(line, **k)
        ),
    )
    result = pipelines.run("flow", tmp_path / "raw", tmp_path / "out", train_steps=2, batch_size=2)
    assert (result.dataset.counts, result.metrics["eval"], hidden) == (
        {"train": 1},
        {},
        ["-1", "-1"],
    )


def test_the_cache_misses_whenever_a_used_file_changes(tmp_path):
    for seed, name in enumerate("ab"):
        save_image(tmp_path / "raw" / f"{name}.bmp", photo(seed))
    table = write(tmp_path / "raw" / "labels.csv", "path,label\na.bmp,x\nb.bmp,y")
    gen = components.ClassificationExampleGen(table)

    def runs():
        launch(tmp_path, gen)
        return len(outputs(tmp_path, "examples"))

    assert runs() == 1
    save_image(tmp_path / "raw" / "unused.bmp", photo(5))
    assert runs() == 1
    save_image(tmp_path / "raw" / "a.bmp", photo(2))
    assert runs() == 2
    before = [record["image/encoded"] for record in records(outputs(tmp_path, "examples")[-1])]
    for source, target in (("a", "c"), ("b", "a"), ("c", "b")):
        (tmp_path / "raw" / f"{source}.bmp").rename(tmp_path / "raw" / f"{target}.bmp")
    assert runs() == 3
    assert [
        record["image/encoded"] for record in records(outputs(tmp_path, "examples")[-1])
    ] == before[::-1]


def pattern(**splits):
    return tfx.proto.Input(
        splits=[tfx.proto.Input.Split(name=name, pattern=text) for name, text in splits.items()]
    )


@pytest.mark.parametrize("task", TASK_NAMES)
def test_spans_input_config_and_output_config_work_on_every_example_gen(tmp_path, task):
    for span, folder, count in ((1, "train", 3), (2, "train", 4), (2, "held", 2)):
        write_sample(task, tmp_path / "raw" / f"span-{span}" / folder, count=count)
    kind = example_gen_class(task)
    launch(
        tmp_path / "own",
        kind(tmp_path / "raw", pattern(train="span-{SPAN}/train/*", eval="span-{SPAN}/held/*")),
    )
    own = tfx_vision.open_dataset(outputs(tmp_path / "own", "examples")[0])
    assert [own.split(name).groups for name in ("train", "eval")] == [4, 2]

    thirds = tfx.proto.Output(
        split_config=tfx.proto.SplitConfig(
            splits=[
                tfx.proto.SplitConfig.Split(name=n, hash_buckets=1)
                for n in ("train", "eval", "test")
            ]
        )
    )
    first = tfx.proto.RangeConfig(
        static_range=tfx.proto.StaticRange(start_span_number=1, end_span_number=1)
    )
    launch(
        tmp_path / "drawn",
        kind(tmp_path / "raw", pattern(all="span-{SPAN}/train/*"), thirds, first),
    )
    drawn = tfx_vision.open_dataset(outputs(tmp_path / "drawn", "examples")[0])
    assert [split.groups for split in drawn.manifest.splits.values()] == [1, 1, 1]


def test_a_pattern_chooses_files_and_an_empty_latest_span_is_an_error(tmp_path):
    for name in ("a1", "a2", "b1"):
        save_video(tmp_path / "raw" / "span-1" / f"{name}.mp4", numbered(6)[int(name[1]) :])
    launch(
        tmp_path, components.TripletExampleGen(tmp_path / "raw", pattern(all="span-{SPAN}/a*.mp4"))
    )
    assert ids(outputs(tmp_path, "examples")[0]) == ["a1.mp4#0", "a2.mp4#0"]
    (tmp_path / "raw" / "span-2").mkdir()
    with pytest.raises(tfx_vision.DataError, match=r"span-2/\* matches no file"):
        launch(
            tmp_path, components.TripletExampleGen(tmp_path / "raw", pattern(all="span-{SPAN}/*"))
        )
    assert len(outputs(tmp_path, "examples")) == 1


def test_a_run_without_a_train_split_or_with_an_unknown_preset_says_so(tmp_path):
    source = write_sample("classification", tmp_path / "raw", count=6)
    with pytest.raises(tfx_vision.UsageError, match="is not one of: measured"):
        pipelines.run("classification", source, tmp_path / "out", normalize="imagnet")
    for task, cause in (("thumbnails", "would cut"), ("tracking", "fixed sizes")):
        with pytest.raises(tfx_vision.UsageError, match=cause):
            pipelines.run(task, source, tmp_path / "out", crop=32)
    assert not (tmp_path / "out" / "dataset").exists()
    with pytest.raises(tfx_vision.DataError, match="has no train split"):
        pipelines.run("classification", source, tmp_path / "out", splits="fit=1")


def test_later_stages_read_no_pixels_and_drift_from_the_last_span_stops_a_strict_run(
    tmp_path, caplog
):
    def steps():
        gen = components.ClassificationExampleGen(tmp_path / "raw", pattern(all="span-{SPAN}/*"))
        statistics = components.VisionStatisticsGen(gen.outputs["examples"])
        earlier = tfx.dsl.Resolver(
            strategy_class=tfx.dsl.experimental.LatestArtifactStrategy,
            config={"desired_num_of_artifacts": 2},
            statistics=tfx.dsl.Channel(type=tfx.types.standard_artifacts.ExampleStatistics),
        )
        earlier.add_upstream_node(statistics)
        validator = components.VisionExampleValidator(
            statistics.outputs["statistics"],
            gen.outputs["schema"],
            baseline_statistics=earlier.outputs["statistics"],
            strict=True,
        )
        return gen, statistics, earlier, validator

    for seed in range(2000):
        save_image(tmp_path / "raw/span-1/a" / f"{seed}.png", photo(seed, (16 + seed % 5, 16)))
    launch(
        tmp_path,
        components.ClassificationExampleGen(tmp_path / "raw", pattern(all="span-{SPAN}/*")),
    )
    for shard in outputs(tmp_path, "examples")[0].glob("Split-*/*"):
        shard.unlink()
        shard.write_bytes(b"no stage below may read this")
    gen = components.ClassificationExampleGen(tmp_path / "raw", pattern(all="span-{SPAN}/*"))
    # With a schema it runs on Beam, as it does on a cluster.
    statistics = components.VisionStatisticsGen(gen.outputs["examples"], gen.outputs["schema"])
    launch(
        tmp_path,
        gen,
        statistics,
        components.VisionTransform(gen.outputs["examples"], gen.outputs["schema"]),
    )
    result = tfdv.load_stats_binary(
        str(outputs(tmp_path, "statistics")[0] / "Split-train/FeatureStats.pb")
    )
    assert result.datasets[0].num_examples > 1700 and b"PNG" not in result.SerializeToString()
    assert len([record for record in caplog.records if record.levelname == "WARNING"]) < 30
    assert not outputs(tmp_path, "transformed_examples")

    for seed in range(60):
        save_image(tmp_path / "raw/span-2/b" / f"{seed}.png", photo(seed, (16 + seed % 5, 16)) // 3)
    with pytest.raises(tfx_vision.DataError, match="brightness differs from the baseline") as stop:
        launch(tmp_path, *steps())
    assert "0 is b and was a" in str(stop.value)


@pytest.mark.parametrize("task", ["flow", "tracking", "thumbnails"])
def test_transforms_graph_turns_a_record_into_the_evaluation_batch(tmp_path, task, monkeypatch):
    monkeypatch.setattr(transform.Executor, "_make_beam_pipeline", lambda _: pytest.fail("Beam"))
    short = {"frames": 5} if task == "flow" else {}
    gen = example_gen_class(task)(write_sample(task, tmp_path / "raw", count=3, **short))
    launch(tmp_path, gen, components.VisionTransform(gen.outputs["facts"], gen.outputs["schema"]))
    dataset = tfx_vision.open_dataset(outputs(tmp_path, "examples")[0])
    graph = tft.TFTransformOutput(str(outputs(tmp_path, "transform_graph")[0]))
    batch = batches(dataset, split="eval")[0]
    wanted = batch["id"][0] + (b"#%d" % batch["frame_nos"][0, 0] if task == "tracking" else b"")
    shards = tf.data.TFRecordDataset(tf.io.gfile.glob(dataset.file("Split-eval/*")))
    serialized = next(data for data in shards.as_numpy_iterator() if wanted in data)
    made = graph.transform_features_layer()(
        tf.io.parse_example([serialized], graph.raw_feature_spec())
    )
    for key in {"flow": ["video", "motion"], "tracking": ["exemplar"]}.get(task, ["image"]):
        np.testing.assert_allclose(made[key], batch[key], atol=1e-6)
    np.testing.assert_allclose(made["channel_mean"][0], dataset.mean, rtol=1e-6)


def test_an_interrupted_examplegen_keeps_its_finished_shards(tmp_path, monkeypatch):
    source = write_sample("triplets", tmp_path / "raw")
    seen, records_of = [], worker.records_of

    def counted(converter, item, log):
        seen.append(item.id)
        if len(seen) == 20:
            raise OSError("the disk went away")
        return records_of(converter, item, log)

    monkeypatch.setattr(worker, "records_of", counted)
    with pytest.raises(Exception, match="the disk went away"):
        launch(tmp_path, components.TripletExampleGen(source, workers=1))
    launch(tmp_path, components.TripletExampleGen(source, workers=1))
    assert len(seen) < len(set(seen)) + 10
    resumed = outputs(tmp_path, "examples")[-1]
    assert records(resumed) == records(tfx_vision.convert("triplets", source, tmp_path / "plain"))


def test_transform_measures_the_splits_that_it_is_told_to(tmp_path):
    for split, level in (("train", 10), ("val", 200)):
        save_image(tmp_path / "raw" / split / "a" / "a.png", np.full((8, 8, 3), level, np.uint8))
    gen = components.ClassificationExampleGen(tmp_path / "raw")
    both = tfx.proto.SplitsConfig(analyze=["train", "eval"], transform=["train"])
    step = components.VisionTransform(
        gen.outputs["facts"], gen.outputs["schema"], splits_config=both
    )
    launch(tmp_path, gen, step)
    scaling = measured_scaling(str(outputs(tmp_path, "transform_graph")[0]))
    assert scaling == ((105,) * 3, (95,) * 3)
