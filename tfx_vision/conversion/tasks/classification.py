"""Labelled images to records."""

from collections.abc import Iterator

from tfx_vision.conversion.converter import Log, class_facts
from tfx_vision.conversion.pictures import describe_image
from tfx_vision.conversion.stills import StillConverter
from tfx_vision.layouts import class_folders, label_table
from tfx_vision.layouts.base import Item
from tfx_vision.schemas.fields import Values
from tfx_vision.schemas.tasks import classification as schema


class ClassificationConverter(StillConverter[schema.ClassificationOptions]):
    layouts = (label_table.LAYOUT, class_folders.LAYOUT)

    def expected_records(self, item: Item) -> float:
        return 1

    def records(self, item: Item, log: Log) -> Iterator[Values]:
        label = self.class_id(item.data) if item.data else -1
        yield {
            **describe_image(item.id, item.group, self.still(item).stored),
            **class_facts({label: 1} if item.data else {}),
            schema.LABEL.key: label,
            schema.LABEL_TEXT.key: item.data or "",
        }


CONVERTER = ClassificationConverter
