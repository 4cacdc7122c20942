"""Runs the benchmarks and prints their tables. Run nothing else on the machine meanwhile."""

import argparse
import compileall
import json
import tempfile
from pathlib import Path

import tfx_vision
from benchmarks import reading, scale, tables, writing
from benchmarks.harness import fresh, isolated
from benchmarks.workloads import ALL

COMPARISONS = {
    "write": (writing.compare, [name for name in ALL if name != "long-video"]),
    "read": (
        reading.compare,
        [name for name in ALL if name == ALL[name].task or ALL[name].reading],
    ),
}
SCALE = {
    suite.__name__: suite
    for suite in (scale.cores, scale.memory, scale.ten_million, scale.planning, scale.start_up)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--suites", nargs="*", choices=[*COMPARISONS, *SCALE], default=[*COMPARISONS, *SCALE]
    )
    parser.add_argument("--workloads", nargs="+", choices=ALL, default=list(ALL))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--work",
        type=Path,
        default=Path(tempfile.gettempdir()) / "tfx-vision-benchmarks",
        help="keeps the inputs, and the results of suites that are not run again",
    )
    parser.add_argument("--chart", type=Path, help="where to save the chart")
    args = parser.parse_args()

    # As pip does for the peers. An editable install may have no bytecode.
    compileall.compile_dir(Path(tfx_vision.__file__).parent, quiet=1)
    inputs, saved = args.work / "inputs", args.work / "results.json"
    inputs.mkdir(parents=True, exist_ok=True)
    results = json.loads(saved.read_text()) if saved.exists() else {}
    for suite in args.suites:
        if suite in SCALE:
            results[suite] = SCALE[suite](inputs, fresh(args.work / "scratch"), args.repeats)
        else:
            compare, names = COMPARISONS[suite]
            for name in filter(args.workloads.__contains__, names):
                arguments = (
                    name,
                    ALL[name].source(inputs / name),
                    fresh(args.work / "scratch"),
                    args.repeats,
                )
                results.setdefault(suite, {})[name] = isolated(compare, *arguments)
                saved.write_text(json.dumps(results))
        saved.write_text(json.dumps(results))
    print(tables.markdown(results))
    if args.chart:
        tables.chart(results, args.chart)


if __name__ == "__main__":
    main()
