"""Images with one class each."""

from typing import Annotated, Literal

from tfx_vision.schemas.fields import CLASS_COUNTS, CLASS_IDS, IMAGE, ClassName, Int, Record
from tfx_vision.schemas.options import AnnotationOptions, Classes, doc
from tfx_vision.schemas.tasks import Task


class ClassificationOptions(AnnotationOptions, kw_only=True, frozen=True):
    classes: Classes = None
    class_folder: Annotated[
        Literal["outer", "inner"] | None,
        doc("which of two levels of folders gives the class (default: outer, unless in doubt)"),
    ] = None


LABEL = Int("image/class/label", "Class id; -1 in an unlabelled split.", low=-1)
LABEL_TEXT = ClassName("image/class/text", "Class name; empty in an unlabelled split.")


def record(options: ClassificationOptions) -> Record:
    return Record(IMAGE, LABEL, LABEL_TEXT, CLASS_IDS, CLASS_COUNTS)


TASK = Task(ClassificationOptions, record)
