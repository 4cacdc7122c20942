import io
import json
import shutil

import pytest

import tfx_vision
from tests.support import command, numbered, python, write
from tfx_vision import console
from tfx_vision.cli.main import main
from tfx_vision.samples.files import save_image, save_video


@pytest.fixture
def cli(capfd):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code, *capfd.readouterr()

    return run


def test_convert_prints_a_summary_and_no_noise(raw, tmp_path):
    save_video(raw / "a.mp4", numbered(6))
    write(raw / "bad.mp4", b"")
    done = command(
        "convert",
        "triplets",
        raw,
        tmp_path / "out",
        "--max-reject-fraction",
        0.5,
        "--",
        "--runner=DirectRunner",
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert all(
        text in done.stdout
        for text in ("layout videos", "2 records", "1 of 2 items rejected", "bad.mp4: is empty")
    )


def test_a_class_name_with_a_comma_reads_as_one(cli, convert, raw):
    for name in ("road, route", "sky"):
        save_image(raw / name / "a.png", next(iter(numbered(1))))
    _, shown, _ = cli("inspect", convert("classification", raw).path)
    assert '2 classes, from id 0: "road, route", sky' in shown


def test_light_commands_import_no_framework(sample):
    script = (
        "import sys\nfrom tfx_vision.cli.main import main\n"
        "for line in (['convert', 'flow', '--help'], ['inspect', sys.argv[1]]):\n"
        "    try: main(line)\n"
        "    except SystemExit as stop: assert not stop.code\n"
        "print(sorted({'tensorflow', 'apache_beam', 'numpy'} & set(sys.modules)))\n"
        "import tfx_vision\ntfx_vision.convert\nprint('tensorflow' in sys.modules)"
    )
    assert python(script, sample("triplets")[1].path).split()[-2:] == ["[]", "False"]


def test_flags_win_over_the_config_file(cli, raw, tmp_path):
    save_video(raw / "a.mp4", numbered(6))
    config = write(
        tmp_path / "c.yaml",
        "height: 8\nwidth: 8\nframe-step: 2\nsplits: {train: 1}\ntrain_steps: 5\n"
        "beam_args: --direct_num_workers=1",
    )
    assert (
        cli("convert", "triplets", raw, tmp_path / "out", "--config", config, "--width", 12)[0] == 0
    )
    status, out, _ = cli("inspect", tmp_path / "out", "--json")
    assert (status, json.loads(out)["counts"]) == (0, {"train": 1})
    assert json.loads(out)["splits"]["train"]["statistics"]["largest"] == [8, 12]


def test_dry_run_estimates_and_writes_nothing(cli, sample, tmp_path):
    source, dataset = sample("triplets")
    status, out, _ = cli("convert", "triplets", source, tmp_path / "out", "--dry-run")
    assert status == 0 and "layout videos" in out and not (tmp_path / "out").exists()
    guess = int(out.split("about ")[1].split()[0])
    assert guess == pytest.approx(dataset.counts["train"], rel=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--height", 8], "--height and --width together"),
        (["--quality", "best"], "--quality cannot be 'best': give a whole number"),
        (["--fit", "squash"], "write crop|pad|stretch"),
        (["--splits", "90/10"], "NAME=VALUE"),
        (["--shard-prefix", "train=../x"], "only letters"),
        (["--layout", "voc"], "vimeo90k"),
        (["--clip-length", 4], "does not take --clip-length"),
        (["--train-steps", 4], "does not take --train-steps"),
        (["--hieght", 4], "Did you mean --height?"),
        (["--size", 4], "give --height and --width"),
        (["--runner=Dask"], "Beam's arguments go after --"),
        (["--eval-input", "nowhere"], "does not exist"),
    ],
)
def test_wrong_usage_exits_with_2(cli, raw, tmp_path, arguments, message):
    save_video(raw / "a.mp4", numbered(3))
    status, _, err = cli("convert", "triplets", raw, tmp_path / "out", *arguments)
    assert status == 2 and message in err and not (tmp_path / "out").exists()


def test_validate_and_report(cli, convert, raw, tmp_path):
    save_video(raw / "still.mp4", numbered(1).repeat(3, 0))
    dataset = convert("triplets", raw)
    status, out, _ = cli("validate", dataset.path, "--json")
    assert (status, json.loads(out)["anomalies"][0]["check"]) == (0, "static_triplets")
    assert cli("validate", dataset.path, "--strict")[0] == 1
    assert (
        cli("validate", dataset.path, "--schema", write(tmp_path / "s.pbtxt", "nonsense"))[0] == 2
    )
    shutil.rmtree(dataset.file("Split-train"))
    assert cli("validate", dataset.path)[0] == 1
    assert cli("report", dataset.path, "--output", tmp_path / "r.html")[0] == 0
    assert "Validation failed" in (tmp_path / "r.html").read_text()
    assert cli("validate", raw)[0] == 2


def test_a_command_that_needs_tfx_says_so(cli, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    status, _, err = cli("demo")
    assert status == 2 and all(text in err for text in ("[tfx]", "glibc 2.39", "Python 3.10"))


def test_python_options_are_checked_too(raw, tmp_path):
    with pytest.raises(tfx_vision.UsageError, match=r"'hieght' is not an option.*height"):
        tfx_vision.convert("triplets", raw, tmp_path / "out", hieght=8)


def test_fractions_need_no_leading_zero(convert, raw):
    save_video(raw / "a.mp4", numbered(3))
    options = convert("triplets", raw, splits="train=.9,eval=.1", max_reject_fraction=".5").options
    assert (options.splits, options.max_reject_fraction) == ({"train": 0.9, "eval": 0.1}, 0.5)


def test_input_for_another_task_is_named_as_such(convert, raw):
    save_video(raw / "a.mp4", numbered(3))
    with pytest.raises(tfx_vision.UsageError, match="could be input for: flow, triplets"):
        convert("segmentation", raw)


def test_progress_in_a_log_file_is_whole_lines():
    with console.reporting(log := io.StringIO()), console.progress_bar("Converting", 4) as bar:
        bar.update(2)
        bar.refresh()
    assert log.getvalue().startswith("Converting:  50%") and "\r" not in log.getvalue()


def test_a_report_replaces_only_a_report(sample):
    manifest = sample("boxes")[1].file("manifest.json")
    result = command("report", sample("boxes")[1].path, "--output", manifest)
    assert result.returncode == 2 and "is no report to replace" in result.stderr


def test_a_dry_run_checks_the_training_options_too(cli, raw, tmp_path):
    save_video(raw / "a.mp4", numbered(3))
    line = ("run", "triplets", raw, tmp_path / "out", "--dry-run", "--config")
    config = write(tmp_path / "c.yaml", "train_steps: 5\ncontainer_image: mine")
    assert cli(*line, config)[0] == 0
    assert cli(*line, config, "--size", "banana")[0] == 2
    status, _, err = cli(
        *line, config, "--module-file", write(tmp_path / "m.py", "def train(): ...")
    )
    assert status == 2 and "should define run_fn" in err


def test_a_spec_does_not_replace_its_config(cli, raw, tmp_path):
    config = write(tmp_path / "c.yaml", "container_image: mine")
    status, _, _ = cli("compile", "triplets", raw, tmp_path, "--config", config, "--output", config)
    assert (status, config.read_text()) == (2, "container_image: mine")
