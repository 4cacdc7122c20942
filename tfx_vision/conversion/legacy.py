"""Importing the TF1 loaders' records."""

from collections.abc import Iterator
from functools import cached_property

from tfx_vision.conversion.converter import Converter, Log, OptionsT
from tfx_vision.errors import BadItem
from tfx_vision.layouts.base import Item
from tfx_vision.layouts.tfrecords import Features, RecordReader
from tfx_vision.media.images import Picture, decode_image
from tfx_vision.schemas.fields import Values


class ImportingConverter(Converter[OptionsT]):
    """A converter whose task also has the `tfrecords` layout."""

    def from_source(self, item: Item, log: Log) -> Iterator[Values]:
        raise NotImplementedError

    def from_record(self, source_id: str, group: str, features: Features) -> Values:
        raise NotImplementedError

    def decoded(self, data: bytes) -> Picture:
        return decode_image(data, levels=self.options.levels)

    @property
    def importing(self) -> bool:
        return self.recipe.layout == "tfrecords"

    @cached_property
    def _reader(self) -> RecordReader:
        reader = RecordReader()
        self.resources.callback(reader.close)
        return reader

    def records(self, item: Item, log: Log) -> Iterator[Values]:
        if not self.importing:
            yield from self.from_source(item, log)
            return
        for source_id, features in self._reader.read(item):
            try:
                yield self.from_record(source_id, item.group, features)
            except BadItem as error:
                log.reject(f"record {source_id.rpartition('#')[2]}: {error}")
