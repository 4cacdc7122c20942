"""Results as Markdown tables, and as one chart."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.workloads import ALL

_WRITING = {
    "Python s": "{python:.1f}",
    "component s": "{component:.1f}",
    "command s": "{command:.1f}",
    "stock TFX s": "{stock:.1f}",
    "ratio": "**{ratio:.1f}x**",
    "codecs alone s": "{limit:.1f}",
    "ours / codecs": "{of_limit:.2f}",
    "MB, ours / stock": "{ours_mb:.0f} / {stock_mb:.0f}",
}
_VIDEO = {
    "ours s": "{python:.1f}",
    "ffmpeg s": "{ffmpeg:.1f}",
    "ratio": "**{ffmpeg_ratio:.1f}x**",
    "PSNR dB, ours / stock / ffmpeg": "{ours_psnr:.1f} / {stock_psnr:.1f} / {ffmpeg_psnr:.1f}",
    "MB, ours / ffmpeg": "{ours_mb:.0f} / {ffmpeg_mb:.0f}",
}
_PIPELINE = {
    "ours s": "{ours_pipeline:.1f}",
    "stock s": "{stock_pipeline:.1f}",
    "ratio": "**{pipeline_ratio:.1f}x**",
}
_READING = {
    "ours, uint8": "{ours:,.0f}",
    "ours, float32": "{float32:,.0f}",
    "tf.data peer": "{peer:,.0f}",
    "ratio": "**{ratio:.1f}x**",
    "decoder alone": "{limit:,.0f}",
    "decoder / ours": "{of_limit:.2f}",
    "ours, cached": "{cached:,.0f} ({cached_ratio:.1f}x)",
}
_DECODED = {
    "Grain, JPEG": "{grain:,.0f}",
    "ours, `cache_mb`": "{cached:,.0f}",
    "ratio": "**{cached_to_grain:.1f}x**",
    "ours, `--codec raw`": "{raw:,.0f} ({raw_to_grain:.1f}x)",
}


def _table(
    title: str, columns: dict[str, str], rows: dict[str, dict], needs: str = "ratio"
) -> Iterator[str]:
    if rows := {name: row for name, row in rows.items() if needs in row}:
        yield f"\n### {title}\n\n| workload | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}"
        for name, row in rows.items():
            yield f"| {name} | {' | '.join(cell.format(**row) for cell in columns.values())} |"


def markdown(results: dict) -> str:
    written, read = results.get("write", {}), results.get("read", {})
    lines = ["### Workloads\n\n| workload | input | read with |\n|---|---|---|"]
    for name in dict.fromkeys([*written, *read]):
        settings = ", ".join(f"`{key}={value}`" for key, value in ALL[name].reading.items())
        lines.append(f"| {name} | {ALL[name].description} | {settings} |")
    lines += _table("Conversion", _WRITING, written)
    lines += _table("Video beside ffmpeg", _VIDEO, written, "ffmpeg")
    lines += _table("ExampleGen through Transform", _PIPELINE, written)
    lines += _table("Reading, examples a second", _READING, read)
    lines += _table("Reading decoded pixels, examples a second", _DECODED, read, "grain")
    lines.append("\n### Scale and start-up\n\n| measure | value |\n|---|--:|")
    for suite in [name for name in results if name not in ("write", "read")]:
        lines += [
            f"| {name} | {value:,.{0 if value > 50 else 2}f} |"
            for name, value in results[suite].items()
        ]
    return "\n".join(lines) + "\n"


def chart(results: dict, path: Path) -> None:
    from matplotlib.figure import Figure

    panels = [
        ("Conversion, against stock TFX", "write", "ratio", 3),
        ("ExampleGen through Transform", "write", "pipeline_ratio", 3),
        ("Reading, against tuned tf.data", "read", "ratio", 2),
    ]
    names = [name for name in results["write"] if name in results["read"]][::-1]
    figure = Figure((10, 3), layout="constrained")
    for axes, (title, suite, key, target) in zip(
        figure.subplots(1, 3, sharey=True), panels, strict=True
    ):
        axes.bar_label(
            axes.barh(names, [results[suite][name][key] for name in names], color="#3d6fb4"),
            fmt="%.1fx",
            padding=2,
        )
        axes.axvline(target, color="#888", linestyle=":", zorder=0)
        axes.set_title(title, fontsize=10)
        axes.set_xlabel("times as fast; the dotted line is the target", fontsize=8)
        axes.margins(x=0.15)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
