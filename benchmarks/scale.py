"""How time and memory grow: with cores, with input, and on datasets far larger than this disk."""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks import limits, writing
from benchmarks.harness import fresh, in_turn, isolated, memory_mb, ratio, timed
from benchmarks.workloads import ALL, clips


def _convert(
    name: str, source: Path, out: Path, options: dict | None = None
) -> tuple[float, float]:
    import tfx_vision.conversion.beam_lanes

    convert = tfx_vision.convert
    options = ALL[name].options if options is None else options
    return timed(convert, ALL[name].task, source, fresh(out), **options), memory_mb()


def _read(dataset: Path, options: dict) -> float:
    from tfx_vision import input_fn

    for _ in input_fn(dataset, normalize=False, **options).take(60):
        pass
    return memory_mb()


def _codecs(name: str, source: Path) -> float:
    return limits.writing(ALL[name].task, source, ALL[name].options)


def cores(inputs: Path, work: Path, repeats: int) -> dict:
    def on(count: int, name: str):
        source = ALL[name].source(inputs / name)
        return lambda: isolated(_convert, name, source, work / "out", cores=count)[0]

    def codecs_on(count: int):
        source = ALL["triplets"].source(inputs / "triplets")
        return lambda: isolated(_codecs, "triplets", source, cores=count)

    pairs = {ALL[n].description: (on(1, n), on(2, n)) for n in ("long-video", "classification")}
    pairs["the codecs alone, on 8 clips"] = codecs_on(1), codecs_on(2)
    seconds = {what: in_turn(repeats, one=one, two=two) for what, (one, two) in pairs.items()}
    return {f"2 cores over 1: {what}": ratio(s["one"], s["two"]) for what, s in seconds.items()}


def _linked(paths: list[Path], folder: Path, copies: int) -> Path:
    for copy in range(copies):
        for path in paths:
            (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
            os.link(path, folder / path.parent.name / f"{copy}-{path.name}")
    return folder


def memory(inputs: Path, work: Path, repeats: int) -> dict:
    result = {}
    for name, count in (("triplets", 2), ("classification", 1000)):
        paths = sorted(ALL[name].source(inputs / name).glob("*/*"))[:count]
        for copies in (1, 10):
            source, options = (
                _linked(paths, fresh(work / "in"), copies),
                ALL[name].options | {"splits": "train=1"},
            )
            label = f"{count * copies:,} {name} sources"
            result[f"MB, convert, {label}"] = isolated(
                _convert, name, source, work / "out", options
            )[1]
            result[f"MB, input_fn, {label}"] = isolated(_read, work / "out", ALL[name].reading)
            result[f"MB, ExampleGen through Transform, {label}"] = isolated(
                writing.pipeline_memory, name, source, work / "tfx"
            )
    source = ALL["triplets-1080p"].source(inputs / "triplets-1080p")
    return result | {
        "MB, convert, 1080p at full size": isolated(
            _convert, "triplets-1080p", source, work / "out", {}
        )[1]
    }


def _first_batch(dataset: Path, start_step: int) -> tuple[float, float]:
    import tensorflow as tf

    from tfx_vision import input_fn

    tf.zeros([1]) + 1
    before = memory_mb("VmRSS")
    return timed(lambda: next(iter(input_fn(dataset, start_step=start_step)))), memory_mb() - before


def ten_million(inputs: Path, work: Path, repeats: int) -> dict:
    """One real shard, linked under enough names to hold ten million records."""
    out = work / "out"
    isolated(
        _convert, "classification", ALL["classification"].source(inputs / "classification"), out
    )
    manifest = json.loads((out / "manifest.json").read_text())
    split = manifest["splits"]["train"]
    shard = max(split["shards"], key=lambda shard: shard["records"])
    split["shards"] = [
        shard | {"name": f"copy-{n}.tfrecord"} for n in range(-(-(10**7) // shard["records"]))
    ]
    split["records"] = split["examples"] = len(split["shards"]) * shard["records"]
    for copy in split["shards"]:
        for folder, suffix in (("Split-train", ".tfrecord"), ("index/Split-train", ".index")):
            os.link(*((out / folder / each["name"]).with_suffix(suffix) for each in (shard, copy)))
    (out / "manifest.json").write_text(json.dumps(manifest))
    result = {}
    for what, step in (("first batch", 0), ("resume at step 100,000,000", 10**8)):
        seconds, extra = zip(
            *(isolated(_first_batch, out, step) for _ in range(repeats)), strict=True
        )
        label = f"{what}, 10 million records in {len(split['shards']):,} shards"
        result |= {
            f"s, {label}": statistics.median(seconds),
            f"MB above TensorFlow, {label}": max(extra),
        }
    return result


def _plan(task: str, source: Path) -> tuple[float, float]:
    from tfx_vision.conversion.driver import plan_jobs
    from tfx_vision.conversion.planning import Source, make_plan
    from tfx_vision.conversion.splits import assign_splits
    from tfx_vision.schemas.tasks import get_task

    def plan() -> None:
        made = make_plan(task, [Source(str(source))], get_task(task).options())
        plan_jobs(made, assign_splits(made, {}))

    return timed(plan), memory_mb()


def planning(inputs: Path, work: Path, repeats: int) -> dict:
    result, root = {}, fresh(work / "many")
    for first, count in ((0, 100_000), (100_000, 1_000_000)):
        for folder in (root / str(number) for number in range(first // 1000, count // 1000)):
            folder.mkdir(parents=True)
            (folder / "0.jpg").write_bytes(bytes(100_000))
            for number in range(1, 1000):
                os.link(folder / "0.jpg", folder / f"{number}.jpg")
        seconds, peak = isolated(_plan, "classification", root)
        result |= {f"s, planning {count:,} files": seconds, f"MB, planning {count:,} files": peak}
    rows = (f"{n // 10_000}/{n // 10 % 1000}.jpg,a,1,2,30,40\n" for n in range(1_000_000))
    (root / "boxes.csv").write_text("path,label,x1,y1,x2,y2\n" + "".join(rows))
    result["s, planning 1,000,000 box rows"] = isolated(_plan, "boxes", root / "boxes.csv")[0]
    fresh(root)
    return result


def start_up(inputs: Path, work: Path, repeats: int) -> dict:
    tiny, program = (
        clips(fresh(work / "tiny"), 1, 12, (64, 96)),
        Path(sys.executable).with_name("tfx-vision"),
    )
    lines = {
        "convert of one tiny clip": ["convert", "triplets", tiny, work / "out"],
        "inspect": ["inspect", work / "out"],
        "--help": ["--help"],
        "demo": ["demo", "--out", work / "demo"],
    }
    result = {}
    for name, line in lines.items():
        runs = []
        for _ in range(1 if name == "demo" else 5):
            if name in ("demo", "convert of one tiny clip"):
                fresh(line[-1])
            runs.append(timed(subprocess.run, [program, *line], check=True, capture_output=True))
        result[f"s, whole process: {name}"] = statistics.median(runs)
    return result
