"""Images with the crop that makes the best thumbnail of a given shape."""

from typing import Annotated, Literal

from tfx_vision.schemas.fields import IMAGE, Int, Name, Record
from tfx_vision.schemas.options import AnnotationOptions, doc
from tfx_vision.schemas.tasks import Task


class ThumbnailOptions(AnnotationOptions, kw_only=True, frozen=True):
    dims_order: Annotated[
        Literal["hw", "wh"], doc("order of the file's two dimensions; they are stored as h,w")
    ] = "hw"


NAME = Name("thumbnail/name", "The image's path as the row gives it.")
DIMS = Int("thumbnail/dims", "Height and width of the thumbnail.", 2, low=1)
BOX = Int("thumbnail/box", "y1, x1, y2, x2 in stored pixels.", 4, low=0)


def record(options: ThumbnailOptions) -> Record:
    return Record(IMAGE, NAME, DIMS, BOX)


TASK = Task(ThumbnailOptions, record)
