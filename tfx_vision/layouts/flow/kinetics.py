"""Kinetics: clips named by YouTube id and times, and the CSV files that label them."""

from collections.abc import Iterator

from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Findings, Item, Layout, split_in_name
from tfx_vision.layouts.flow.class_videos import video_item
from tfx_vision.layouts.tables import Columns, Table
from tfx_vision.layouts.text import read_text
from tfx_vision.layouts.tree import Tree
from tfx_vision.media.video import VIDEO_SUFFIXES
from tfx_vision.schemas.options import Options, known_split
from tfx_vision.storage import File

_NEEDED = ("youtubeid", "timestart", "timeend")


def _by_header(header: list[str]) -> Columns | None:
    columns = {name: header.index(name) for name in (*_NEEDED, "label", "split") if name in header}
    return columns if set(_NEEDED) <= set(columns) else None


def _tables(tree: Tree) -> list[File]:
    return [e.file for e in tree.files((".csv",)) if "youtube" in read_text(e.file)[:4096].lower()]


def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    clips = {entry.stem: entry for entry in tree.files(VIDEO_SUFFIXES)}
    for file in _tables(tree):
        table = Table(
            file, _by_header, lambda _: None, "It needs youtube_id, time_start and time_end"
        )
        named = split_in_name(file.path.rpartition("/")[2]) or ""
        for line, cells in table.rows(found):
            row = {name: cells[place] for name, place in table.columns.items()}
            try:
                start, end = (table.number(row[name]) for name in _NEEDED[1:])
            except BadItem as error:
                found.reject(file.path, str(error), line)
                continue
            video, label = row["youtubeid"], row.get("label")
            # Ids follow the whole list, whichever clips a download lacks.
            found.classes_seen.update([label] if label else [])
            if entry := clips.pop(f"{video}_{start:06.0f}_{end:06.0f}", None) or clips.pop(
                video, None
            ):
                yield video_item(entry, video, label, known_split(row.get("split", named)), found)
            else:
                found.counts["listed clips that are absent"] += 1
    found.counts["videos in no split list left out"] += len(clips)


LAYOUT = Layout(
    "kinetics",
    "ID_000010_000020.mp4, with CSV files of label,youtube_id,time_start,time_end,split",
    lambda tree: bool(_tables(tree)),
    scan,
)
