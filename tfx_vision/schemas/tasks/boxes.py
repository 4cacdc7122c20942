"""Images with boxes around objects, under the TensorFlow Object Detection API's keys."""

from typing import Annotated, Literal

from tfx_vision.schemas.fields import (
    CLASS_COUNTS,
    CLASS_IDS,
    IMAGE,
    ClassId,
    ClassName,
    Float,
    Name,
    Record,
)
from tfx_vision.schemas.options import AnnotationOptions, Classes, doc
from tfx_vision.schemas.tasks import Task

Role = Literal["path", "label", "xmin", "ymin", "xmax", "ymax", "x", "y", "cx", "cy", "w", "h"]


class BoxOptions(AnnotationOptions, kw_only=True, frozen=True):
    classes: Classes = None
    columns: Annotated[
        dict[Role, str] | None,
        doc(
            "columns by header or number from 1: path, label, and xmin,ymin,xmax,ymax "
            "or x,y,w,h or cx,cy,w,h (default: by their usual headers)",
            "path=file,xmin=left",
        ),
    ] = None
    box_units: Annotated[
        Literal["pixels", "fraction"] | None,
        doc("unit of the coordinates (default: fraction if all lie in 0..1)"),
    ] = None


CORNERS = tuple(
    Float(f"image/object/bbox/{edge}", "As a fraction of the stored image.", None, low=0, high=1)
    for edge in ("ymin", "xmin", "ymax", "xmax")
)
LABELS = ClassId("image/object/class/label", "Class id of each box, from 1.", None)
LABEL_TEXTS = ClassName("image/object/class/text", "Class name of each box.", None)
FILENAME = Name("image/filename", "The image's path below the image root.")
IMAGE_ID = Name("image/source_id", "The same as source/id.")


def record(options: BoxOptions) -> Record:
    return Record(IMAGE, FILENAME, IMAGE_ID, *CORNERS, LABELS, LABEL_TEXTS, CLASS_IDS, CLASS_COUNTS)


TASK = Task(BoxOptions, record)
