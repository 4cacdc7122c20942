"""Timing in fresh processes, so that imports and other workloads' memory do not count."""

import gc
import multiprocessing
import os
import random
import re
import shutil
import statistics
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

CORES = len(os.sched_getaffinity(0))


def _start(cores: int | None) -> None:
    warnings.simplefilter("ignore")
    if not os.environ.get("BENCHMARK_VERBOSE"):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    if cores:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])


def isolated(function: Callable[..., Any], *arguments: Any, cores: int | None = None) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (cores,)) as pool:
        return pool.submit(function, *arguments).result()


def timed(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    started = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - started


def memory_mb(field: str = "VmHWM") -> float:
    """The process's peak, or with VmRSS what it holds now."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def in_turn(repeats: int, **contestants: Callable[[], float]) -> dict[str, list[float]]:
    def settled(run: Callable[[], float]) -> float:
        # Nobody should pay for the garbage or the unwritten files of the one before.
        gc.collect()
        os.sync()
        return run()

    # Whoever follows a run that held gigabytes is about 8% slower, so no one has a fixed place.
    shuffler = random.Random(0)
    orders = [shuffler.sample(list(contestants), len(contestants)) for _ in range(repeats)]
    rounds = [{name: settled(contestants[name]) for name in order} for order in orders]
    return {name: [each[name] for each in rounds] for name in contestants}


def ratio(numerators: list[float], denominators: list[float]) -> float:
    return statistics.median(a / b for a, b in zip(numerators, denominators, strict=True))


def megabytes(folder: Path, pattern: str) -> float:
    return sum(path.stat().st_size for path in folder.glob(pattern)) / 1e6
