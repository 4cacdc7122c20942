"""Crops that SiamFC's own scripts curated, or the pickle that indexes them."""

import pickle
import pickletools
import re
from collections import defaultdict
from collections.abc import Iterator

from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Findings, Item
from tfx_vision.layouts.text import read_annotation
from tfx_vision.layouts.tracking.sequences import Target, TrackingLayout
from tfx_vision.layouts.tree import Entry, Tree
from tfx_vision.schemas.options import known_split
from tfx_vision.schemas.tasks.tracking import TrackingOptions
from tfx_vision.storage import File

_CROP = re.compile(r"(\d{1,12})\.(\d+)\.crop\.x\.jpe?g$", re.IGNORECASE)
_PICKLES = (".pickle", ".pkl")
# Every opcode that can import, look up or call something.
_CODE = re.compile("GLOBAL|STACK_GLOBAL|INST|OBJ|NEWOBJ.*|REDUCE|BUILD|EXT.|.*PERSID")


def read_index(file: File) -> list[str]:
    """The crop paths in an index pickle, which is loaded only if it holds plain data alone."""
    data = read_annotation(file)
    try:
        for opcode, argument, _ in pickletools.genops(data):
            if _CODE.fullmatch(opcode.name):
                raise ValueError("it names a class or function, which we never load")
            # The unpickler allocates a table as long as the largest memo key.
            if opcode.name.endswith("PUT") and not 0 <= int(argument or 0) < len(data):
                raise ValueError("it is damaged")
        tracks = pickle.loads(data, encoding="utf-8")["videos"]
        if sum(map(len, tracks)) > len(data):
            raise ValueError("it repeats its lists")
        paths = [path for track in tracks for path in track]
        if not all(isinstance(path, str) for path in paths):
            raise ValueError("`videos` holds more than paths")
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        EOFError,
        pickle.PickleError,
    ) as error:
        raise BadItem(
            f"is not a SiamFC index ({error}); give the folder of crops", file.path
        ) from None
    return paths


def _indexed_crops(index: File, images: Tree, found: Findings) -> Iterator[Entry]:
    for written in dict.fromkeys(read_index(index)):
        parts = written.replace("\\", "/").split("/")
        # The paths start wherever the index was made. Their longest tail that exists is the crop.
        tails = (images.find(*parts[start:]) for start in range(len(parts) - 1)[-32:])
        entry = None if ".." in parts else next(filter(None, tails), None)
        if entry and _CROP.match(entry.base):
            yield entry
        else:
            found.reject(
                index.path, f"{written!r} is not a crop in {images.root}; set --image-root"
            )


def scan(tree: Tree, options: TrackingOptions, found: Findings) -> Iterator[Item]:
    crops = tree.files((".jpg", ".jpeg"))
    if tree.file:
        crops = _indexed_crops(tree.file.file, Tree(options.image_root or tree.root), found)
    videos = defaultdict(list)
    for entry in crops:
        if match := _CROP.match(entry.base):
            videos[entry.folder].append((int(match[1]), entry))
    for folder, numbered in videos.items():
        numbers, entries = zip(
            *sorted(numbered, key=lambda crop: (crop[0], crop[1].name)), strict=True
        )
        split = None if tree.file else next(filter(None, map(known_split, folder.split("/"))), None)
        files = tuple(entry.file for entry in entries)
        yield Item(
            folder or "sequence",
            folder or "sequence",
            files,
            data=numbers,
            split=split,
            units=len(files),
        )


def targets(item: Item, found: Findings) -> Iterator[Target]:
    for place, file in enumerate(item.files):
        if match := _CROP.search(file.path):
            yield Target(place, str(int(match[2])), None, file.path)


def detect(tree: Tree) -> bool:
    if tree.file:
        return tree.file.name.lower().endswith(_PICKLES)
    return any(_CROP.match(entry.base) for entry in tree.files((".jpg", ".jpeg")))


LAYOUT = TrackingLayout(
    "siamfc", "VIDEO/000000.00.crop.x.jpg, or the index pickle", detect, scan, targets
)
