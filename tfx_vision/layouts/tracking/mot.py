"""MOTChallenge, whose frames and boxes count from 1."""

import re
from collections.abc import Iterator

from tfx_vision.layouts.base import Findings, Item, own_split
from tfx_vision.layouts.frame_names import sequences_in
from tfx_vision.layouts.text import read_text
from tfx_vision.layouts.tracking import sequences
from tfx_vision.layouts.tracking.sequences import Target, TrackingLayout
from tfx_vision.layouts.tree import Tree
from tfx_vision.schemas.options import Options

_DETECTOR = re.compile(r"-(DPM|FRCNN|SDP)$", re.IGNORECASE)
_SIDE = re.compile(r"im(height|width) *= *(\d+)")


@sequences.as_plain_folders
def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    videos = set()
    for folder in tree.walk():
        boxes, frames = tree.find(folder, "gt/gt.txt"), tree.folder(folder, "img1")
        video = _DETECTOR.sub("", folder)
        if boxes and video in videos:
            found.counts["repeats of a video under another detector left out"] += 1
        elif boxes and not frames:
            found.reject(boxes.file.path, "has no img1 folder beside gt; export with the images")
        elif boxes:
            videos.add(video)
            annotations = [boxes, tree.find(folder, "seqinfo.ini")]
            yield from sequences.sequence_item(
                video, sequences_in(tree, frames, found), annotations, own_split(folder), found
            )
        elif frames:
            found.counts["sequences without ground truth left out"] += 1


def targets(item: Item, found: Findings) -> Iterator[Target]:
    file, *info = item.annotations
    stated = dict(_SIDE.findall(read_text(info[0]).lower())) if info else {}
    size = sequences.stated_size(stated.get("height"), stated.get("width"))
    rows = list(sequences.number_rows(file))
    # Tools that number pictures from 0 still count rows from 1, as the format says.
    shift = item.data[:1] == [0] and not any(row[:1] == [0] for _, row in rows)
    places: dict[float, int] = {number + shift: place for place, number in enumerate(item.data)}
    for line, row in rows:
        if len(row) < 6:
            found.reject(file.path, "has fewer than frame,id,left,top,w,h; correct it", line)
        # From MOT16 on a row has nine columns and ends in visibility; MOT15 has ten.
        elif row[6:7] == [0] or (len(row) == 9 and row[8] == 0):
            found.counts[sequences.ABSENT] += 1
        elif row[1] < 0:
            reason = f"has the id {row[1]:g}, so its box is in no track; link the boxes into tracks"
            found.reject(file.path, reason, line)
        elif row[0] not in places:
            found.reject(file.path, f"frame {row[0]:g} is not in img1; restore it", line)
        else:
            yield Target(
                places[row[0]],
                f"{row[1]:.0f}",
                (row[2] - 1, row[3] - 1, *row[4:6]),
                file.path,
                line,
                size,
            )


LAYOUT = TrackingLayout(
    "mot",
    "SEQUENCE/img1 with gt/gt.txt",
    lambda tree: any(tree.find(folder, "gt/gt.txt") for folder in tree.walk()),
    scan,
    targets,
)
