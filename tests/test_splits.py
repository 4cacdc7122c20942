import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfx_vision
from tests.support import ids, numbered, photo, picture_table, records, write
from tfx_vision.conversion import driver
from tfx_vision.conversion.jobs import _buckets
from tfx_vision.conversion.planning import Source
from tfx_vision.conversion.splits import draw
from tfx_vision.layouts.base import Item
from tfx_vision.samples.files import save_image, save_video


def clip(path, seed):
    return save_video(path, [photo(seed + frame, (16, 16)) for frame in range(6)])


def split_of(dataset, key="frames/videoName"):
    pairs = {
        (record[key].decode(), split)
        for split in dataset.counts
        for record in records(dataset, split)
    }
    assert len(dict(pairs)) == len(pairs), "a source is in two splits"
    return dict(pairs)


@pytest.mark.parametrize("stem", ["a", "b", "clip", "video_", "take"])
def test_a_seventh_video_moves_nothing(raw, tmp_path, stem):
    for number in range(1, 7):
        clip(raw / f"{stem}{number}.mp4", number * 10)
    before = split_of(tfx_vision.convert("triplets", raw, tmp_path / "out"))
    clip(raw / f"{stem}0.mp4", 70)
    after = split_of(tfx_vision.convert("triplets", raw, tmp_path / "out"))
    assert set(before.values()) == {"train", "eval"}
    assert before.items() < after.items()


def test_draws_follow_the_weights():
    groups = [f"video{number}" for number in range(20_000)]
    drawn = list(draw(groups, {"train": 7, "eval": 2, "test": 1}).values())
    assert [drawn.count(name) / 20_000 for name in ("train", "eval", "test")] == pytest.approx(
        [0.7, 0.2, 0.1], abs=0.01
    )


def test_chapters_of_one_recording_stay_together(convert, raw):
    for recording in range(8):
        for chapter in (1, 2):
            clip(raw / f"GX0{chapter}000{recording}.MP4", 20 * recording + 10 * chapter)
    found = split_of(convert("triplets", raw, splits="train=1,eval=1"))
    assert set(found.values()) == {"train", "eval"}
    assert all(found[f"GX01000{n}.MP4"] == found[f"GX02000{n}.MP4"] for n in range(8))


@pytest.mark.parametrize("group_by", ["folder", r"^(p\d+)/"])
def test_group_by(convert, raw, group_by):
    for number in range(40):
        save_image(raw / f"p{number % 8}" / f"{number}.png", photo(number, (8, 8)))
    dataset = convert("classification", raw, group_by=group_by, splits={"train": 1, "eval": 1})
    assert set(split_of(dataset, "image/class/text").values()) == {"train", "eval"}


def test_group_by_that_matches_nothing_is_an_error(convert, raw):
    clip(raw / "a.mp4", 0)
    with pytest.raises(tfx_vision.UsageError, match="matches no name"):
        convert("triplets", raw, group_by="patient")


def test_one_group_gives_train_alone(convert, raw):
    dataset = convert("triplets", clip(raw / "a.mp4", 0))
    assert dataset.counts == {"train": 2}
    assert "no eval split" in dataset.manifest.notes[0]


def test_a_split_emptied_by_rejects_is_filled_again(convert, raw):
    for number in range(3):
        clip(raw / f"{number}.mp4", 10 * number)
    (victim,) = [
        name for name, split in split_of(convert("triplets", raw)).items() if split == "eval"
    ]
    write(raw / victim, b"damaged")
    dataset = convert("triplets", raw)
    assert dataset.counts == {"train": 2, "eval": 2}
    assert len(dataset.rejects()) == 1


def test_own_splits_are_kept_and_eval_is_drawn_where_they_lack_it(convert, raw):
    for number, name in enumerate(["train/a", "train/b", "test/c"]):
        clip(raw / f"{name}.mp4", 10 * number)
    assert convert("triplets", raw).counts == {"train": 2, "eval": 2, "test": 2}
    clip(raw / "Validation" / "d.mp4", 40)
    assert split_of(convert("triplets", raw)) == {
        "train/a.mp4": "train",
        "train/b.mp4": "train",
        "test/c.mp4": "test",
        "Validation/d.mp4": "eval",
    }


def test_eval_and_test_inputs_and_shard_prefixes(convert, raw, tmp_path):
    for number, folder in enumerate((raw, tmp_path / "e", tmp_path / "t")):
        clip(folder / "a.mp4", 10 * number)
    dataset = convert(
        "triplets",
        raw,
        eval_input=tmp_path / "e",
        test_input=tmp_path / "t",
        shard_prefix="eval=val",
    )
    assert split_of(dataset) == {"a.mp4": "train", "eval/a.mp4": "eval", "test/a.mp4": "test"}
    assert dataset.split("eval").shards[0].name.startswith("val-")


def test_a_test_input_is_kept_beside_its_namesakes_in_input(convert, raw, tmp_path):
    for seed, path in enumerate((raw / "train/a.mp4", raw / "test/a.mp4", tmp_path / "t/a.mp4")):
        clip(path, 10 * seed)
    assert split_of(convert("triplets", raw, test_input=tmp_path / "t")) == {
        "train/a.mp4": "train",
        "test/a.mp4": "test",
        "test-input/a.mp4": "test",
    }


def test_an_eval_input_inside_input_is_not_trained_on(convert, raw):
    for seed, name in enumerate(("cat/0", "dog/1", "holdout/cat/2")):
        save_image(raw / f"{name}.png", photo(seed))
    dataset = convert("classification", raw, eval_input=raw / "holdout", max_reject_fraction=0)
    assert (dataset.counts, dataset.class_names) == ({"train": 2, "eval": 1}, ["cat", "dog"])


def test_split_folders_keep_their_meaning_when_one_is_given_as_an_input(convert, raw, tmp_path):
    for seed, name in enumerate(("seg_train/cat/0", "seg_train/dog/1", "seg_test/cat/2")):
        save_image(raw / f"{name}.png", photo(seed))
    save_image(tmp_path / "new/seg_pred/3.png", photo(3))
    dataset = convert(
        "classification", raw, eval_input=raw / "seg_test", test_input=tmp_path / "new"
    )
    assert dataset.counts == {"train": 2, "eval": 1, "test": 1}
    assert dataset.class_names == ["cat", "dog"] and not dataset.split("test").labelled


def test_patients_shared_with_an_eval_input_are_reported(convert, raw):
    source, held_out = (
        picture_table(raw / name, "label,patient", [f"{n},a,p{n % 2}" for n in numbers])
        for name, numbers in (("t", (0, 1)), ("e", (2, 3)))
    )
    notes = convert("classification", source, eval_input=held_out).manifest.notes
    assert any("share 2 groups, such as p0" in note for note in notes)


@given(st.lists(st.sampled_from(["a.mp4", "b", "b.mp4"]), min_size=1, max_size=3))
def test_a_star_in_a_pattern_stays_within_one_folder(parts):
    name = "/".join(parts)
    assert Source("", pattern="*.mp4").keeps(name) == parts[0].endswith(".mp4")
    assert Source("", pattern="[bc]/*").keeps(name) == name.startswith("b/")
    assert Source("", pattern="**/*.mp4").keeps(name) == name.endswith(".mp4")


@pytest.mark.parametrize("on_beam", [False, True])
def test_copies_of_training_sources_are_dropped_from_drawn_splits(
    convert, raw, monkeypatch, on_beam
):
    if on_beam:
        monkeypatch.setattr("tfx_vision.conversion.copies._WORTH_A_BEAM_JOB", 1)
    weights = {"train": 1, "eval": 1}
    names = {
        split: [n for n in map(str, range(20)) if draw([n], weights)[n] == split]
        for split in weights
    }
    original = clip(raw / f"{names['train'][0]}.mp4", 0)
    shutil.copy(original, raw / f"{names['eval'][0]}.mp4")
    clip(raw / f"{names['eval'][1]}.mp4", 10)
    dataset = convert("triplets", raw, splits=weights)
    assert split_of(dataset) == {original.name: "train", f"{names['eval'][1]}.mp4": "eval"}
    assert original.name in " ".join(dataset.manifest.notes)


def test_copies_in_the_datasets_own_splits_are_only_reported(convert, raw):
    for split in ("train", "val"):
        save_video(raw / split / "a.mp4", numbered(3))
    dataset = convert("triplets", raw)
    assert ids(dataset, "eval") == ["val/a.mp4#0"]
    assert "val/a.mp4 (same as train/a.mp4)" in " ".join(dataset.manifest.notes)


@given(st.lists(st.integers(1, 2**24), min_size=1, max_size=300))
def test_a_new_item_changes_one_job(sizes):
    items = [Item(str(number), "", (), size=size) for number, size in enumerate(sizes)]
    before, after = (
        {tuple(item.id for item in job) for job in _buckets(part, 1)} for part in (items[1:], items)
    )
    assert sorted(name for job in after for name in job) == sorted(item.id for item in items)
    assert len(before - after) <= 1


@pytest.mark.parametrize("own", [[], ["z"]])
def test_a_folder_of_copies_settles_its_splits_at_once(convert, raw, monkeypatch, own):
    for name in range(200):
        save_image(raw / "a" / f"{name}.png", photo(name % 3, (8, 8)))
    for name in own:
        assert draw([f"a/{name}"], {"train": 9, "eval": 1}) == {f"a/{name}": "train"}
        save_image(raw / "a" / f"{name}.png", photo(9, (8, 8)))
    rounds, assign = [], driver.assign_splits
    monkeypatch.setattr(driver, "assign_splits", lambda *given: rounds.append(1) or assign(*given))
    dataset = convert("classification", raw)
    assert ids(dataset, "eval") == [f"a/{name}.png" for name in own]
    assert len(rounds) <= 3
    assert own or "every source has a copy in train" in " ".join(dataset.manifest.notes)
