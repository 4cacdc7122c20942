"""Mutates valid files and parses them under a cap on memory and time.

`python -m tests.fuzzing FOLDER ROUNDS [SEED]` runs it for longer than test_fuzzing.py does.
"""

import contextlib
import pickle
import random
import re
import resource
import signal
import sys
from pathlib import Path

import numpy as np

from tests import test_tracking
from tests.support import flo, photo, write
from tfx_vision import VisionError, convert, open_dataset
from tfx_vision.cli.summaries import dataset_lines
from tfx_vision.conversion.converter import Log, converter_class
from tfx_vision.conversion.planning import Source, make_plan
from tfx_vision.conversion.worker import records_of
from tfx_vision.inputs.selection import Selection
from tfx_vision.samples.files import save_image, save_video
from tfx_vision.samples.tasks import write_sample
from tfx_vision.schemas.tasks import get_task
from tfx_vision.schemas.wire import encode_examples

ODD = [
    b"",
    b"-1",
    b"0",
    b"nan",
    b"inf",
    b"1e308",
    b"1e-320",
    b"9" * 30,
    b"9" * 5000,
    b'"',
    b"\0",
    b"\n",
    b",",
    b";",
    b"../",
    b"\xff\xfe",
    b"\xff\xff\xff\x7f",
    b"[" * 2000,
    "²".encode(),
]


def mutate(data, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(min(len(data), rng.choice([16, 10**6])) + 1)
        words = [match.span() for match in re.finditer(rb"[\w.]+", data[:4000])]
        start, stop = rng.choice(
            [
                (start, start),
                (start, start + 4),
                (start, len(data)),
                *rng.sample(words, min(3, len(words))),
            ]
        )
        data = (
            data[:start] + rng.choice([*ODD, rng.randbytes(4), data[start:stop] * 3]) + data[stop:]
        )
    return data


def converting(task, source):
    def parse():
        plan = make_plan(task, [Source(str(source))], get_task(task).options())
        converter = converter_class(task)(plan.recipe)
        for item in plan.items:
            for values in records_of(converter, item, Log(item)):
                list(encode_examples(get_task(task).record(plan.options), [values]))

    return parse


def targets(work):
    for task in ("boxes", "thumbnails"):
        table = write_sample(task, work / task, count=3, size=(16, 16))
        yield table, converting(task, table)
    table = write(work / "boxes/labels.txt", "path,label,split\nimages/scene00000.jpg,a,train\n")
    yield table, converting("classification", table)
    for frame in (1, 2):
        save_image(work / f"flow/1_img{frame}.png", photo(frame, (4, 4)))
    yield (
        write(work / "flow/1_flow.flo", flo(np.ones((4, 4, 2)))),
        converting("flow", work / "flow"),
    )
    yield (
        write(work / "flow/FlyingChairs_train_val.txt", "1\n2\n"),
        converting("flow", work / "flow"),
    )
    lists = {
        "ucf101": ("A/v_A_g01_c01.avi", "trainlist01.txt", "A/v_A_g01_c01.avi 1\n"),
        "hmdb51": ("a/b.avi", "a_test_split1.txt", "b.avi 1 \n"),
        "kinetics": (
            "x_000001_000002.mp4",
            "k.csv",
            "label,youtube_id,time_start,time_end,split\na,x,1,2,train\n",
        ),
    }
    for layout, (video, name, text) in lists.items():
        save_video(work / layout / video, [photo(0, (16, 16))] * 2)
        yield write(work / layout / name, text), converting("flow", work / layout)
    for layout in ("vid", "got10k", "lasot", "otb", "mot"):
        getattr(test_tracking, f"write_{layout}")(work / layout)
        for path in sorted((work / layout).rglob("*")):
            if path.suffix in (".txt", ".label", ".xml"):
                yield path, converting("tracking", work / layout)
    index = write(
        work / "siamfc/a.pickle",
        pickle.dumps({"videos": test_tracking.curated(work / "siamfc", [[0]])}, 2),
    )
    yield index, converting("tracking", index)

    dataset = convert("boxes", work / "boxes/boxes.csv", work / "dataset")

    def read():
        opened = open_dataset(dataset.path)
        return list(dataset_lines(opened)), opened.std, Selection([(opened, "train")]).load_index()

    for name in ("manifest.json", dataset.split("train").shards[0].index_path("train")):
        yield Path(dataset.file(name)), read


def main(folder, rounds, seed=0):
    rng, found, runs = random.Random(int(seed)), list(targets(Path(folder))), 0
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 2**29,) * 2)
    for path, parse in found:
        original = path.read_bytes()
        parse()
        for _ in range(int(rounds)):
            path.write_bytes(data := mutate(original, rng))
            # Counts this process's own time, and ends it.
            signal.setitimer(signal.ITIMER_PROF, 5)
            try:
                with contextlib.suppress(VisionError):
                    parse()
            except Exception:
                print(path, data[:400], file=sys.stderr)
                raise
            runs += 1
        path.write_bytes(original)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(runs)


if __name__ == "__main__":
    main(*sys.argv[1:])
