"""Which of a tree's pictures are images and which are masks, going by their names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tfx_vision.layouts.base import own_split
from tfx_vision.layouts.segmentation.pairing import MASK_ENDING, by_stem, without_side
from tfx_vision.layouts.tree import Entry, Tree, join, suffix_of
from tfx_vision.media.images import IMAGE_SUFFIXES
from tfx_vision.schemas.options import known_split

# Of several folders of images side by side, the earlier word wins.
_IMAGE_WORDS = ("images", "image", "imgs", "img", "jpegimages", "rgb", "original")
_MASK_WORDS = (
    "masks", "mask", "labels", "label", "annotations", "annot", "ann", "gt", "ground[-_ ]?truth",
    "semantic", r"(?:1st_|2nd_)?manual\d?",
)  # fmt: skip
_COPY_NUMBER = re.compile(r"[_-]?\d+$")


@dataclass
class Sides:
    """Each picture has a key: its path, less its suffix and the words that tell its side."""

    images: list[tuple[str, Entry]] = field(default_factory=list)
    masks: list[tuple[str, Entry]] = field(default_factory=list)
    rivals: dict[str, str] = field(default_factory=dict)
    """Folders that could each hold the same images' masks, with the word that says so."""


def find_sides(tree: Tree, mask_folder: str | None = None) -> Sides:
    words = (re.escape(mask_folder.lower().strip("/")),) if mask_folder else _MASK_WORDS
    sides = sides_in_folders(tree, words)
    if sides.masks:
        return sides
    beside = sides if mask_folder else _side_by_side(tree)
    images, masks = ({without_side(key) for key, _ in s} for s in (beside.images, beside.masks))
    if images & masks:
        return beside
    shared = _by_shared_names(tree, words)
    return shared if shared.masks else beside


def sides_in_folders(tree: Tree, words: tuple[str, ...] = _MASK_WORDS) -> Sides:
    sides, taken = Sides(), set[str | None]()
    for parent in tree.walk():
        if parent in taken:
            taken.update(tree.folders(parent))
            continue
        for key, images, candidates in _folder_pairs(tree, parent, words):
            filled = {f: word for f, word in candidates.items() if _has_pictures(tree, f)}
            if len(filled) > 1:
                sides.rivals = sides.rivals or filled
            masks = next(iter(filled or candidates), None)
            taken |= {images, masks} - {None}
            for side, folder in (
                (sides.images, images),
                (sides.masks, masks and _unwrapped(tree, masks, images)),
            ):
                side += [(join(key, stem), entry) for stem, entry in by_stem(tree, folder)]
    return sides


def folders_named_as_masks(tree: Tree) -> Iterator[tuple[str, list[str]]]:
    """After the images' folder beside them, whatever else their names say."""
    for parent in tree.walk():
        folders = _by_lower_name(tree, parent)
        for images in _by_rest(folders, _IMAGE_WORDS).get("", ()):
            yield images, [f for alike in _by_rest(folders, _MASK_WORDS).values() for f in alike]


def _unwrapped(tree: Tree, masks: str, images: str) -> str:
    """`annotations/trimaps` for `annotations`, if nothing else there could match loose images."""
    if tree.folders(images) or tree.children(masks, IMAGE_SUFFIXES):
        return masks
    inner = [folder for folder in tree.folders(masks) if _has_pictures(tree, folder)]
    return inner[0] if len(inner) == 1 else masks


def _has_pictures(tree: Tree, folder: str) -> bool:
    return any(tree.files(IMAGE_SUFFIXES, folder))


def _by_lower_name(tree: Tree, parent: str) -> dict[str, str]:
    return {folder.rpartition("/")[2].lower(): folder for folder in tree.folders(parent)}


def _folder_pairs(
    tree: Tree, parent: str, mask_words: tuple[str, ...]
) -> Iterator[tuple[str, str, dict[str, str]]]:
    """The key, the images' folder and the masks', as in `val_images` or `val` with `val_masks`."""
    folders = _by_lower_name(tree, parent)
    images = {rest: next(iter(found)) for rest, found in _by_rest(folders, _IMAGE_WORDS).items()}
    masks = _by_rest(folders, mask_words)
    for name, folder in folders.items():
        if name in masks or (masks and known_split(name) and tree.children(folder, IMAGE_SUFFIXES)):
            images.setdefault(name, folder)
    is_unlabelled_test = own_split(parent) == "test" and len(images) == 1 and not masks
    for rest, folder in images.items():
        if rest in masks or not rest or known_split(rest) or is_unlabelled_test:
            yield join(parent, rest), folder, masks.get(rest, {})


def _by_rest(folders: dict[str, str], words: tuple[str, ...]) -> dict[str, dict[str, str]]:
    """The folders that start or end with a word, each with that word, by the rest of their name."""
    found: dict[str, dict[str, str]] = {}
    for word in words:
        for name, folder in folders.items():
            if match := re.fullmatch(rf"({word})(?:_dir|[-_ ](.+))?|(.+?)[-_ ]?({word})", name):
                found.setdefault(match[2] or match[3] or "", {})[folder] = match[1] or match[4]
    return found


def _side_by_side(tree: Tree) -> Sides:
    """`a_mask.png` beside its image, or else `a.png` beside `a.jpg`."""
    entries = list(tree.files(IMAGE_SUFFIXES))
    masks = {entry for entry in entries if MASK_ENDING.search(entry.stem)}
    twins = len(entries) - len({entry.without_suffix for entry in entries})
    # An ending may be only what the picture shows, as in `face-mask.jpg` with `face-mask.png`.
    mask_keys = {entry.without_suffix for entry in masks}
    if twins and 2 * twins >= len(masks):
        masks, mask_keys = {entry for entry in entries if suffix_of(entry.name) == ".png"}, set()
    sides = Sides()
    for entry in entries:
        # BUSI has `a_mask_1` beside `a_mask`, where `a` shows two lesions.
        first = _COPY_NUMBER.sub("", entry.without_suffix)
        if first in mask_keys:
            sides.masks.append((first, entry))
        else:
            (sides.masks if entry in masks else sides.images).append((entry.without_suffix, entry))
    return sides


def _by_shared_names(tree: Tree, words: tuple[str, ...]) -> Sides:
    """A folder of masks, and the one beside it whose pictures have their names, as in ISIC."""
    sides = Sides()
    for parent in tree.walk():
        folders = _by_lower_name(tree, parent)
        of_masks = {f: rest for rest, each in _by_rest(folders, words).items() for f in each}
        stems = {
            folder: {without_side(entry.stem) for entry in tree.children(folder, IMAGE_SUFFIXES)}
            for folder in (folders.values() if of_masks else ())
        }
        paired: dict[str, str] = {}
        for masks, rest in of_masks.items():
            fitting = [f for f in stems.keys() - of_masks.keys() if stems[f] & stems[masks]]
            if len(fitting) == 1:
                if (other := paired.setdefault(fitting[0], masks)) != masks:
                    sides.rivals = {each: each.rpartition("/")[2] for each in (other, masks)}
                for side, folder in ((sides.images, fitting[0]), (sides.masks, masks)):
                    side += [(join(parent, rest, stem), e) for stem, e in by_stem(tree, folder)]
    return sides
