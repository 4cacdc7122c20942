"""Images with a class id for each pixel."""

from typing import Annotated, Literal

from msgspec import Meta, structs

from tfx_vision.schemas.fields import CLASS_COUNTS, CLASS_IDS, IMAGE, Float, Mask, Record, Text
from tfx_vision.schemas.options import Classes, Options, doc
from tfx_vision.schemas.tasks import Task

MaskId = Annotated[int, Meta(ge=0, le=65_535)]


class SegmentationOptions(Options, kw_only=True, frozen=True):
    classes: Classes = None
    void_label: Annotated[
        MaskId | None, doc("id of unlabelled pixels (default: the layout's, else 255)", "ID")
    ] = None
    label_map: Annotated[
        dict[MaskId, MaskId] | None,
        doc("source id to class id, in place of the layout's; other ids become void", "7=0,8=1"),
    ] = None
    color_table: Annotated[
        dict[Annotated[str, Meta(pattern="^#?[0-9a-fA-F]{6}$")], MaskId] | None,
        doc("colour to class id, for RGB masks", "000000=0,ff0000=1"),
    ] = None
    vistas_version: Annotated[
        Literal["v1.2", "v2.0"] | None, doc("which Vistas labels (default: the newest present)")
    ] = None
    mask_folder: Annotated[
        str | None, doc("name of the masks' folder beside the images (default: detected)", "NAME")
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mask_folder and (self.layout or "pairs").lower() != "pairs":
            raise ValueError("--mask-folder is only for --layout pairs; leave one out")
        if self.mask_folder:
            structs.force_setattr(self, "layout", "pairs")


MASK = Mask("gt/encoded", "Grey PNG of class ids; 16-bit where an id is above 255.")
MASK_FORMAT = Text("gt/format", "Always png.", choices=("png",))
VOID_SHARE = Float("facts/void_share", "Share of pixels without a label.", low=0, high=1)


def record(options: SegmentationOptions) -> Record:
    return Record(IMAGE, MASK, MASK_FORMAT, CLASS_IDS, CLASS_COUNTS, VOID_SHARE)


TASK = Task(SegmentationOptions, record)
