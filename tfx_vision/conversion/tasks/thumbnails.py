"""Images and their thumbnail rows to records, one for each row."""

import math
from collections.abc import Iterator

from tfx_vision.conversion.converter import Log
from tfx_vision.conversion.pictures import describe_image
from tfx_vision.conversion.placed_boxes import as_fractions, place_box
from tfx_vision.conversion.stills import StillConverter
from tfx_vision.errors import BadItem
from tfx_vision.layouts import thumbnail_table
from tfx_vision.layouts.base import Item
from tfx_vision.schemas.fields import Values
from tfx_vision.schemas.tasks import thumbnails as schema


class ThumbnailConverter(StillConverter[schema.ThumbnailOptions]):
    layouts = (thumbnail_table.LAYOUT,)

    def records(self, item: Item, log: Log) -> Iterator[Values]:
        image, placement, size, _ = self.still(item)
        for row, (dims, corners) in enumerate(item.data):
            try:
                box = place_box(as_fractions(corners, size), size, placement, log)
            except BadItem as error:
                log.reject(str(error), row=row)
                continue
            if box:
                yield describe_image(f"{item.id}#{row}", item.group, image) | {
                    schema.NAME.key: item.id,
                    schema.DIMS.key: dims,
                    schema.BOX.key: [math.floor(edge + 0.5) for edge in box],
                }


CONVERTER = ThumbnailConverter
