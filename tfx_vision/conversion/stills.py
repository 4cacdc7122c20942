"""Items of one picture each. Small ones are read, decoded and stored a burst at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from tfx_vision.conversion.bursts import in_bursts
from tfx_vision.conversion.converter import Converter, OptionsT, blaming
from tfx_vision.conversion.pictures import Stored, decode_placed, read_source
from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Item
from tfx_vision.media.geometry import Orientation, Placement, size_of
from tfx_vision.media.images import Picture
from tfx_vision.schemas.options import Options, Size
from tfx_vision.storage import File

In = TypeVar("In")
Out = TypeVar("Out")

# A larger picture spends its time in the codec, and gains nothing from waiting in memory.
_SMALL_FILE_BYTES = 1 << 18


class Still(NamedTuple):
    stored: Stored
    placement: Placement
    source_size: Size
    """Upright, after `orientation` was applied."""
    orientation: Orientation


class StillConverter(Converter[OptionsT]):
    _ahead: Iterable[tuple[File, Still | BadItem]] = ()

    def expect(self, items: Sequence[Item]) -> None:
        small = [item.files[0] for item in items if item.files[0].size <= _SMALL_FILE_BYTES]
        self._ahead = zip(small, _stills(small, self.options), strict=True)

    def still(self, item: Item) -> Still:
        file = item.files[0]
        ahead = self._ahead if file.size <= _SMALL_FILE_BYTES else ()
        found = next((still for each, still in ahead if each is file), None)
        found = found or next(_stills([file], self.options))
        if isinstance(found, BadItem):
            raise found
        return found


def _stills(files: Iterable[File], options: Options) -> Iterator[Still | BadItem]:
    def read(file: File) -> bytes:
        with blaming(file.path):
            return read_source(file)

    def store(placed: tuple[Picture, Placement]) -> Still:
        picture, placement = placed
        stored = Stored.of_picture(picture, options, placement)
        return Still(stored, placement, picture.size, picture.orientation)

    sources = _step(read, files, lambda _: (0, 0))
    pictures = _step(
        lambda data: decode_placed(data, options), sources, lambda pair: size_of(pair[0].pixels)
    )
    return _step(store, pictures, lambda still: still.stored.size)


def _step(
    function: Callable[[In], Out], values: Iterable[In | BadItem], size: Callable[[Out], Size]
) -> Iterator[Out | BadItem]:
    """A fault takes its picture's place, so that it is raised for that item alone."""

    def attempt(value: In | BadItem) -> Out | BadItem:
        try:
            return value if isinstance(value, BadItem) else function(value)
        except BadItem as fault:
            # Its traceback would keep the pixels alive.
            return BadItem(str(fault), fault.path)

    return in_bursts(
        map(attempt, values), lambda result: (0, 0) if isinstance(result, BadItem) else size(result)
    )
