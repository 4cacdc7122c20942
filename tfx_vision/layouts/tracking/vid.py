"""ImageNet VID: an XML file for each frame."""

import posixpath
from collections.abc import Iterator

import defusedxml
from defusedxml import ElementTree

from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Findings, Item, own_split
from tfx_vision.layouts.frame_names import sequences_in
from tfx_vision.layouts.text import read_annotation
from tfx_vision.layouts.tracking import sequences
from tfx_vision.layouts.tracking.sequences import Target, TrackingLayout
from tfx_vision.layouts.tree import Tree
from tfx_vision.schemas.options import Options
from tfx_vision.storage import File


def _stem(file: File) -> str:
    return posixpath.splitext(posixpath.basename(file.path))[0]


def scan(tree: Tree, options: Options, found: Findings) -> Iterator[Item]:
    data = tree.folder("Data/VID")
    for folder in tree.walk(data):
        video = folder[len(data or "") + 1 :]
        frames = sequences_in(tree, folder, found)
        annotations = tree.children(tree.folder("Annotations/VID", video), (".xml",))
        if annotations:
            yield from sequences.sequence_item(video, frames, annotations, own_split(video), found)
        elif frames:
            found.counts["sequences without ground truth left out"] += 1


def _targets_in(file: File, place: int) -> list[Target]:
    try:
        root, objects = ElementTree.fromstring(read_annotation(file)), []
        size = sequences.stated_size(root.findtext("size/height"), root.findtext("size/width"))
        for node in root.iterfind("object"):
            xmin, ymin, xmax, ymax = (
                float(node.findtext(f"bndbox/{edge}", ""))
                for edge in ("xmin", "ymin", "xmax", "ymax")
            )
            track = str(int(node.findtext("trackid", "")))
            box = xmin, ymin, xmax - xmin + 1, ymax - ymin + 1
            objects.append(Target(place, track, box, file.path, frame_size=size))
    except defusedxml.DefusedXmlException:
        raise BadItem("declares XML entities, which we never expand; remove them") from None
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise BadItem(f"is not a VID annotation ({error}); restore it") from None
    return objects


def targets(item: Item, found: Findings) -> Iterator[Target]:
    places = {_stem(file): place for place, file in enumerate(item.files)}
    for file in item.annotations:
        try:
            if (place := places.get(_stem(file))) is None:
                raise BadItem("has no frame of the same name; restore it")
            yield from _targets_in(file, place)
        except BadItem as error:
            found.reject(file.path, str(error))


LAYOUT = TrackingLayout(
    "vid",
    "Data/VID beside Annotations/VID",
    lambda tree: bool(tree.folder("Annotations/VID")),
    scan,
    targets,
)
