"""Conversion, and ExampleGen through Transform, beside stock TFX and ffmpeg."""

import itertools
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from benchmarks import limits
from benchmarks.harness import CORES, fresh, in_turn, megabytes, memory_mb, ratio, timed
from benchmarks.peers import converters
from benchmarks.workloads import ALL


def launch(root: Path, steps: list, beam_args: list[str]) -> list[float]:
    """Each step's seconds, ExampleGen first."""
    from unittest import mock

    from tfx import v1 as tfx
    from tfx.orchestration.portable.launcher import Launcher

    metadata = tfx.orchestration.metadata.sqlite_metadata_connection_config(
        str(root / "metadata.db")
    )
    seconds, start = {}, Launcher.launch
    with mock.patch.object(
        Launcher,
        "launch",
        lambda self: seconds.update({self._pipeline_node.node_info.id: timed(start, self)}),
    ):
        pipeline = tfx.dsl.Pipeline(
            "benchmark", str(root), metadata, steps, beam_pipeline_args=beam_args
        )
        tfx.orchestration.LocalDagRunner().run(pipeline)
    return [seconds[step.id] for step in steps]


def our_steps(name: str, source: Path) -> list:
    from tfx_vision import components
    from tfx_vision.components.example_gen import example_gen_class

    gen = example_gen_class(ALL[name].task)(source, **ALL[name].options)
    facts, schema = gen.outputs["facts"], gen.outputs["schema"]
    statistics_gen = components.VisionStatisticsGen(facts)
    validator = components.VisionExampleValidator(
        statistics_gen.outputs["statistics"], schema, stop=False
    )
    return [gen, statistics_gen, validator, components.VisionTransform(facts, schema)]


def pipeline_memory(name: str, source: Path, work: Path) -> float:
    launch(fresh(work), our_steps(name, source), [])
    return memory_mb()


def _ffmpeg(source: Path, out: Path, height: int, width: int) -> None:
    out.mkdir(parents=True)

    def convert(path: str) -> None:
        target = out / f"{Path(path).stem}.mjpeg"
        scaling = ["-vf", f"scale={width}:{height}:flags=area", "-pix_fmt", "yuvj420p"]
        subprocess.run(
            [
                "ffmpeg",
                "-v",
                "error",
                "-nostdin",
                "-threads",
                "1",
                "-i",
                path,
                *scaling,
                "-q:v",
                "2",
                "-threads",
                "1",
                target,
            ],
            check=True,
        )

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(convert, converters.items("triplets", source)))


def _psnr(source: Path, frames: list[bytes]) -> float:
    """Against a lossless area resize of the first video."""
    import av

    decoded = [cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB) for data in frames]
    with av.open(converters.items("triplets", source)[0]) as container:
        # Full-size chroma first, since the direct conversion repeats it in blocks.
        originals = (
            f.reformat(format="yuv444p").to_ndarray(format="rgb24")
            for f in container.decode(video=0)
        )
        truth = [
            cv2.resize(f, decoded[0].shape[1::-1], interpolation=cv2.INTER_AREA)
            for f in itertools.islice(originals, len(frames))
        ]
    return cv2.PSNR(np.vstack(decoded), np.vstack(truth))


def _quality(source: Path, work: Path, options: dict, peer: dict) -> dict[str, float]:
    import tfx_vision
    from tfx_vision.schemas.wire import decode_example, read_records

    path, keys = converters.items("triplets", source)[0], [f"frames/frame{name}" for name in "0T1"]
    dataset = tfx_vision.convert("triplets", path, fresh(work / "one"), max_per_video=20, **options)
    with open(dataset.file(dataset.split("train").shards[0].records_path("train")), "rb") as shard:
        ours = list(map(decode_example, read_records(shard)))
    stock = list(itertools.islice(converters.triplets(path, **options, **peer), 20))
    frames = {
        name: [record[key][0] for record in found for key in keys]
        for name, found in (("ours", ours), ("stock", stock))
    }
    parts = (work / "ffmpeg" / f"{Path(path).stem}.mjpeg").read_bytes().split(b"\xff\xd9")
    frames["ffmpeg"] = [part + b"\xff\xd9" for part in parts[:60]]
    return {f"{name}_psnr": _psnr(source, found) for name, found in frames.items()}


def _better_of_each_step(*modes: list[list[float]]) -> list[list[float]]:
    """Each round's seconds, with every step in the mode that has the lower median for it.

    One trial would not do: on a noisy machine it often picks the slower mode.
    """
    seconds = np.array(modes)
    better = np.median(seconds, axis=1).argmin(axis=0)
    return np.take_along_axis(seconds, better[None, None], axis=0)[0].tolist()


def compare(name: str, source: Path, work: Path, repeats: int) -> dict:
    import tfx_vision.components
    from benchmarks.peers import stock_tfx
    from tfx_vision.conversion.beam_args import IN_PROCESS_RUNNER

    task, options = ALL[name].task, ALL[name].options
    for path in (source if source.is_dir() else source.parent).rglob("*.*"):
        path.read_bytes()  # Neither side should be the one that waits for the disk.
    totals = {"ours": [], "alone": [], "threads": []}
    # Naming an image stops TFX from building an sdist of itself.
    stock_args = [
        f"--runner={IN_PROCESS_RUNNER}",
        "--sdk_container_image=unused",
        "--tfxio_use_byte_size_batching",
    ]
    threads = [
        *stock_args,
        "--direct_running_mode=multi_threading",
        f"--direct_num_workers={CORES}",
    ]

    def ours() -> float:
        totals["ours"].append(launch(fresh(work / "ours"), our_steps(name, source), []))
        return totals["ours"][-1][0]

    def stock(mode: str, beam_args: list[str]) -> float:
        steps = stock_tfx.steps(task, source, options | ALL[name].peer, fresh(work / "job"))
        for step in steps:
            if hasattr(step, "with_beam_pipeline_args"):
                step.with_beam_pipeline_args(beam_args)
        totals[mode].append(launch(fresh(work / "stock"), steps, []))
        return totals[mode][-1][0]

    flags = [part for key, value in options.items() for part in (f"--{key}", str(value))]
    command = [
        sys.executable,
        "-m",
        "tfx_vision",
        "convert",
        task,
        source,
        work / "command",
        *flags,
    ]
    contestants = {
        "python": lambda: timed(
            tfx_vision.convert, task, source, fresh(work / "python"), **options
        ),
        "threads": lambda: stock("threads", threads),
        "component": ours,
        "alone": lambda: stock("alone", stock_args),
        "command": lambda: (
            fresh(work / "command")
            and timed(subprocess.run, command, check=True, capture_output=True)
        ),
        "limit": lambda: limits.writing(task, source, options),
    }
    if task == "triplets":
        contestants["ffmpeg"] = lambda: timed(_ffmpeg, source, fresh(work / "ffmpeg"), **options)
    seconds = in_turn(repeats, **contestants)
    best = _better_of_each_step(totals["alone"], totals["threads"])
    seconds |= {
        "stock": [steps[0] for steps in best],
        "stock_pipeline": list(map(sum, best)),
        "ours_pipeline": list(map(sum, totals["ours"])),
    }
    result = {key: statistics.median(values) for key, values in seconds.items()} | {
        "ratio": ratio(seconds["stock"], seconds["component"]),
        "of_limit": ratio(seconds["python"], seconds["limit"]),
        "pipeline_ratio": ratio(seconds["stock_pipeline"], seconds["ours_pipeline"]),
        "steps": totals,
        "ours_mb": megabytes(work / "python", "Split-*/*"),
        "stock_mb": megabytes(work / "stock", "*/examples/*/Split-*/*"),
    }
    if task == "triplets":
        result |= {
            "ffmpeg_ratio": ratio(seconds["ffmpeg"], seconds["python"]),
            "ffmpeg_mb": megabytes(work / "ffmpeg", "*"),
        }
        result |= _quality(source, work, options, ALL[name].peer)
    return result
