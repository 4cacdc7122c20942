import hashlib
import shutil
import types
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import tfx_vision
from tests.support import batches, examples, ids, photo, python, write
from tfx_vision.inputs.order import Order, permute
from tfx_vision.samples.files import save_image


def dataset_of(folder, count, first=0, name="a"):
    for number in range(first, first + count):
        save_image(folder / "raw" / name / f"{number:03}.jpg", photo(number, (24, 24)))
    return tfx_vision.convert("classification", folder / "raw", folder / "out", splits="train=1")


@pytest.fixture(scope="module")
def sixteen(tmp_path_factory):
    return dataset_of(tmp_path_factory.mktemp("sixteen"), 16)


def column(found, key="id"):
    return np.concatenate([batch[key] for batch in found])


def test_threads_change_nothing_and_epochs_change_order_and_augmentation(sixteen):
    one, eight = (
        batches(sixteen, batch_size=4, training=True, epochs=2, threads=threads)
        for threads in (1, 8)
    )
    names, images = column(one), column(one, "image")
    assert (names == column(eight)).all() and (images == column(eight, "image")).all()
    assert sorted(names[:16]) == sorted(names[16:]) == sorted(set(names)) and list(
        names[:16]
    ) != list(names[16:])
    assert len({image.tobytes() for image in images}) == 32
    assert list(column(batches(sixteen, 4, batch_size=4, seed=1))) != list(names[:16])


def test_resuming_in_a_new_process_gives_the_following_batches(sixteen):
    script = (
        "import hashlib, sys, tfx_vision\n"
        "for batch in tfx_vision.input_fn(sys.argv[1], batch_size=3, start_step=7).take(4):\n"
        "    print(hashlib.sha256(batch['image'].numpy()).hexdigest())"
    )
    expected = [
        hashlib.sha256(batch["image"]).hexdigest()
        for batch in batches(sixteen, 11, batch_size=3)[7:]
    ]
    assert python(script, sixteen.path).split() == expected


def test_two_pipelines_share_eleven_records_with_equal_steps(tmp_path):
    dataset = dataset_of(tmp_path, 11)
    assert len(dataset.split("train").shards) == 1
    first, second = (
        batches(dataset, batch_size=4, input_context=tf.distribute.InputContext(2, i))
        for i in (0, 1)
    )
    assert len(first) == len(second) == 3
    names, weights = column(first + second), column(first + second, "weight")
    assert sorted(names[weights == 1]) == [b"a/%03d.jpg" % number for number in range(11)]
    assert weights[names == b""].tolist() == [0]


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("damage", ["within", "between", "flipped", "deleted"])
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_damaged_shard_is_named(sixteen, tmp_path, damage, when, remote):
    folder = shutil.copytree(sixteen.path, tmp_path / "copy")
    shard = sixteen.split("train").shards[0]
    path, offsets = (
        folder / shard.records_path("train"),
        np.fromfile(folder / shard.index_path("train"), "<i8"),
    )
    data, middle = path.read_bytes(), offsets[9] + 200

    def spoil():
        spoilt = {
            "within": data[:middle],
            "between": data[: offsets[9]],
            "flipped": data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :],
        }
        path.unlink() if damage == "deleted" else write(path, spoilt[damage])

    with pytest.raises((tfx_vision.DataError, tf.errors.InvalidArgumentError), match=shard.name):
        if when == "before":
            spoil()
        stream = tfx_vision.input_fn(
            f"file://{folder}" if remote else folder, batch_size=4, epochs=1
        )
        if when == "after":
            spoil()
        list(stream)


@pytest.mark.parametrize("keep", [0, 0.5])
def test_only_the_cut_shard_is_blamed(sixteen, tmp_path, keep):
    other = dataset_of(tmp_path, 3, first=100)
    stream = tfx_vision.input_fn([sixteen, other], batch_size=19)
    path = Path(other.file(other.split("train").shards[0].records_path("train")))
    write(path, path.read_bytes()[: int(keep * path.stat().st_size)])
    with pytest.raises(tf.errors.InvalidArgumentError, match=path.name):
        next(iter(stream))


@pytest.mark.parametrize("count", [1, 2, 255, 256, 257, 1000, 2**16, 2**16 + 1, 2**18 + 1])
def test_an_epoch_is_a_permutation(count):
    places = tf.range(count, dtype=tf.int64)
    assert (np.sort(permute(places, count, 7, places * 0 + 3)) == np.arange(count)).all()


def test_the_shuffle_is_global():
    places = tf.range(100_000, dtype=tf.int64)
    first, second = (permute(places, 1_000_000, 0, places * 0 + epoch).numpy() for epoch in (0, 1))
    correlations = np.corrcoef([first[:-1], first[1:], second[:-1], places[:-1]])
    assert np.abs(correlations - np.eye(4)).max() < 0.02


@given(st.integers(1, 400), st.integers(1, 9), st.integers(1, 8), st.integers(0, 2**40))
def test_runs_still_visit_each_example_once_an_epoch(count, batch_size, run, seed):
    found = (
        Order(count, batch_size, seed, True, run)
        .examples(tf.range(2 * count, dtype=tf.int64))
        .numpy()
    )
    assert (np.sort(found.reshape(2, count)) == np.arange(count)).all()


def test_remote_storage_reads_runs_and_still_resumes_and_shards_exactly(tmp_path):
    dataset = dataset_of(tmp_path, 64)
    remote, options = f"file://{dataset.path}", {"batch_size": 4, "run_length": 8}
    stored = list(column(batches(dataset)))
    assert list(column(batches(remote, batch_size=4))) == stored
    found = batches(remote, 16, **options)
    numbers = np.array([stored.index(name) for name in column(found)]).reshape(2, 8, 4)
    assert sorted(numbers.ravel()) == list(range(64)) and (np.diff(numbers, axis=1) % 64 == 1).all()
    resumed = batches(
        remote, 6, start_step=5, input_context=tf.distribute.InputContext(2, 1), **options
    )
    assert all(
        (ours["image"] == whole["image"][2:]).all()
        for ours, whole in zip(resumed, found[5:], strict=False)
    )


def test_several_datasets_read_as_one_unless_their_classes_differ(sixteen, tmp_path):
    more = dataset_of(tmp_path / "more", 5, first=100)
    assert len(set(column(batches([sixteen, Path(more.path)], 7, batch_size=3)))) == 21
    with pytest.raises(tfx_vision.UsageError, match="--classes"):
        tfx_vision.input_fn([sixteen, dataset_of(tmp_path / "other", 2, name="b")])


def test_datasets_that_put_one_example_on_both_sides_are_refused(convert, raw):
    def delivery(name, seeds):
        for stem, seed in seeds.items():
            save_image(raw / name / "a" / f"{stem}.png", photo(seed))
        return convert("classification", raw / name)

    monday, tuesday = delivery("mon", {"v1": 1, "v2": 2}), delivery("tue", {"v0": 0, "v1": 1})
    assert ids(monday, "eval") == ids(tuesday, "train") == ["a/v1.png"]
    with pytest.raises(tfx_vision.DataError, match=r"trains on a/v1\.png, which is in eval of"):
        tfx_vision.input_fn([monday, tuesday])
    namesakes = delivery("wed", {"v0": 3, "v1": 4})
    assert len(examples([monday, namesakes])) == 2


def test_a_leak_through_a_list_or_another_folder_is_refused(convert, raw):
    for seed in range(12):
        save_image(raw / "a" / "jan" / f"{seed}.png", photo(seed))
    save_image(raw / "b" / "other.png", photo(12))
    drawn = convert("classification", raw)
    write(raw / "val.txt", ids(drawn, "train")[0])
    listed = convert("classification", raw)
    (raw / "a" / "jan").rename(raw / "a" / "moved")
    write(raw / "val.txt", ids(drawn, "train")[0].replace("jan", "moved"))
    for other in (listed, convert("classification", raw)):
        with pytest.raises(tfx_vision.DataError, match="trains on"):
            tfx_vision.input_fn([drawn, other])


def test_a_leak_is_found_between_two_sizes(convert, raw):
    for seed in range(2):
        save_image(raw / "a" / f"{seed}.png", photo(seed))
    datasets = []
    for seed, side in enumerate((64, 48)):
        write(raw / "val.txt", f"{seed}.png")
        datasets.append(convert("classification", raw, max_side=side))
    with pytest.raises(tfx_vision.DataError, match="trains on"):
        tfx_vision.input_fn(datasets, size=(8, 8))


@pytest.mark.parametrize("is_blank", [True, False], ids=["blank", "fixed camera"])
def test_like_pictures_of_one_name_are_no_leak(convert, raw, is_blank):
    for delivery, split, other in (("mon", "train", "val"), ("tue", "val", "train")):
        picture = photo(0) * (not is_blank)
        picture[0, 0] = 0 if is_blank else len(split)
        save_image(raw / delivery / split / "a/1.png", picture)
        save_image(raw / delivery / other / "a/2.png", photo(len(split)))
    assert len(examples([convert("classification", raw / day) for day in ("mon", "tue")])) == 2


def test_a_weight_from_a_users_augmentation_is_kept_and_padding_still_has_none(sixteen):
    def halve(example, _):
        return example | {"weight": 0.5}

    (batch,) = batches(sixteen, batch_size=17, augment=[halve])
    assert batch["weight"].tolist() == [0.5] * 16 + [0]


def test_a_sample_of_large_datasets_still_shows_their_leak(convert, raw, monkeypatch):
    for seed in range(200):
        save_image(raw / "a" / f"{seed}.png", photo(seed, (8, 8)))
    datasets = [convert("classification", raw, splits=f"train={n},eval=1") for n in (1, 9)]
    monkeypatch.setattr("tfx_vision.inputs.leaks._MOST_RECORDS", 40)
    with pytest.raises(tfx_vision.DataError, match="trains on"):
        tfx_vision.input_fn(datasets)


def test_the_trainers_normalisation_is_the_default(sixteen):
    fn_args = types.SimpleNamespace(
        train_files=[f"{sixteen.path}/Split-train/*"],
        eval_files=[],
        custom_config={"normalize": "unit"},
    )
    (plain,), (followed,) = batches(sixteen, 1, normalize=False), batches(fn_args, 1)
    np.testing.assert_allclose(followed["image"], plain["image"] / 255, atol=1e-6)
    on_device = tfx_vision.normalizing_layer(fn_args)(plain["image"])
    np.testing.assert_allclose(on_device, followed["image"], atol=1e-6)


def test_a_users_augmentation_gets_a_seed_for_each_example(sixteen):
    def stamp(example, seed):
        return example | {"noise": tf.random.stateless_uniform([], seed)}

    noise = column(batches(sixteen, 8, batch_size=4, augment=["flip", stamp]), "noise")
    assert len(set(noise)) == 32
    assert (
        column(batches(sixteen, 2, batch_size=8, start_step=2, augment=[stamp]), "noise")
        == noise[16:]
    ).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "test"}, "It has: train"),
        ({"split": 8}, "should be a name"),
        ({"augment": lambda example, _: example | {"image": example["image"] / 255}}, "not uint8"),
        ({"batch_size": 0}, "batch_size=0"),
        ({"size": 224}, r"\(height, width\)"),
        ({"augment": ["blur"]}, "resized_crop"),
        ({"augment": {"flip": False}}, "is not an augmentation"),
        ({"augment": [["crop", "flip"]]}, "is not an augmentation"),
        ({"augment": lambda example, _: {"label": example["label"]}}, "leaves out 'image'"),
        ({"pad_to": (4, 4)}, "min_area"),
        ({"normalize": ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))}, "Multiply both by 255"),
        ({"batch_size": 3, "input_context": tf.distribute.InputContext(2, 0, 2)}, "2 replicas"),
    ],
)
def test_mistakes_are_explained_up_front(sixteen, options, message):
    with pytest.raises(tfx_vision.UsageError, match=message):
        tfx_vision.input_fn(sixteen, **options)


def test_an_augmentation_that_returns_nothing_is_named(sixteen):
    def forgetful(example, seed):
        pass

    with pytest.raises(TypeError, match="forgetful returns NoneType"):
        tfx_vision.input_fn(sixteen, augment=forgetful)


def test_s3_is_refused_plainly():
    with pytest.raises(tfx_vision.UsageError, match="no file system for s3://"):
        tfx_vision.input_fn("s3://bucket/dataset")
