"""Images and their box rows to records."""

from collections import Counter
from collections.abc import Iterator, Sequence

from tfx_vision.conversion.converter import Log, class_facts
from tfx_vision.conversion.pictures import describe_image
from tfx_vision.conversion.placed_boxes import as_fractions, place_box
from tfx_vision.conversion.stills import Still, StillConverter
from tfx_vision.errors import BadItem
from tfx_vision.layouts import box_table
from tfx_vision.layouts.base import Item
from tfx_vision.limits import MAX_BOXES_PER_IMAGE
from tfx_vision.schemas.fields import Values
from tfx_vision.schemas.tasks import boxes as schema


def _upright_fractions(
    box: Sequence[float], stated: Sequence[float] | None, still: Still
) -> list[float]:
    """Boxes describe the upright picture, unless the row states the size from before the turn."""
    if stated is None or tuple(stated) == still.source_size:
        return as_fractions(box, still.source_size)
    if tuple(stated) == still.orientation.size(still.source_size):
        return still.orientation.box(as_fractions(box, stated))
    raise BadItem(
        f"was drawn on a {stated[1]:g}x{stated[0]:g} image, but the file is "
        f"{still.source_size[1]}x{still.source_size[0]}; use the labelled image, or rescale the row"
    )


class BoxConverter(StillConverter[schema.BoxOptions]):
    layouts = (box_table.LAYOUT,)
    first_class_id = 1

    def expected_records(self, item: Item) -> float:
        return 1

    def records(self, item: Item, log: Log) -> Iterator[Values]:
        if len(item.data) > MAX_BOXES_PER_IMAGE:
            raise BadItem(f"is over the limit of {MAX_BOXES_PER_IMAGE:,} boxes; tile the picture")
        still = self.still(item)
        boxes, ids, names = [], [], []
        for row, annotation in enumerate(item.data):
            if annotation is None:
                continue
            name, corners, is_fraction, stated = annotation
            try:
                class_id = self.class_id(name)
                fractions = corners if is_fraction else _upright_fractions(corners, stated, still)
                if box := place_box(fractions, still.source_size, still.placement, log):
                    boxes.append(as_fractions(box, still.placement.output))
                    ids.append(class_id)
                    names.append(name)
            except BadItem as error:
                log.reject(str(error), row=row)
        # With every row rejected, the record would claim that the image shows nothing.
        if len(log.problems) == len(item.data):
            return
        edges = [[box[side] for box in boxes] for side in range(4)]
        yield {
            **describe_image(item.id, item.group, still.stored),
            **class_facts(Counter(ids)),
            **{field.key: edge for field, edge in zip(schema.CORNERS, edges, strict=True)},
            schema.LABELS.key: ids,
            schema.LABEL_TEXTS.key: names,
            schema.FILENAME.key: item.id,
            schema.IMAGE_ID.key: item.id,
        }


CONVERTER = BoxConverter
