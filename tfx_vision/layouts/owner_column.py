"""The column of a table that says which patient or video each image is from."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from tfx_vision.layouts.base import Findings, Item
from tfx_vision.layouts.folder_groups import folder_of
from tfx_vision.layouts.tables import Table, plain

_PEOPLE = tuple(
    person + ending
    for person in ("patient", "subject", "participant")
    for ending in ("id", "", "no", "num", "number", "name")
)
# Widest first: a patient has studies, and a study lesions. A person may be one track in a video.
_HEADERS = (
    *_PEOPLE, "caseid", "studyid", "studyinstanceuid", "seriesinstanceuid", "slideid", "lesionid",
    "videoid", "videoname", "video", "originfile", "sequenceid", "seqid", "personid",
)  # fmt: skip
_UNKNOWN = ("", "na", "nan", "none", "null", "unknown")

LabelsOf = Callable[[Item], Iterable[str]]


class OwnerColumn:
    def __init__(self, header: str, place: int) -> None:
        self._header, self._place = header, place
        self._owners: dict[str, set[str]] = defaultdict(set)

    @classmethod
    def all_in(cls, table: Table) -> list["OwnerColumn"]:
        places = ((header, table.place_of([header])) for header in _HEADERS)
        return [cls(header, place) for header, place in places if place is not None]

    def add(self, image: str, cells: Sequence[str]) -> None:
        if plain(cells[self._place]) not in _UNKNOWN:
            self._owners[image].add(cells[self._place])

    def group(
        self, items: list[Item], labels: LabelsOf, folders: Mapping[str, str], found: Findings
    ) -> list[Item]:
        """Returns the items that it leaves as they are, for a narrower column or `folders`."""
        by_class: dict[str, set[str]] = defaultdict(set)
        owned = [item for item in items if item.id in self._owners]
        for item in owned:
            for label in labels(item):
                by_class[label] |= self._owners[item.id]
        # As in face recognition, where eval needs other pictures of the same people.
        are_classes = all(len(owners) == 1 for owners in by_class.values())
        if are_classes or any(len(owners) > 1 for owners in self._owners.values()):
            return items
        if self._header in _PEOPLE:
            found.names_people = True
        elif self._lie_within(owned, folders):
            return items
        for item in owned:
            (item.group,) = self._owners[item.id]
            found.owners.add(item.group)
        found.notes.append(
            f"Images with the same {self._header} stay in one split; "
            "--group-by '.+' draws each image apart."
        )
        return [item for item in items if item.id not in self._owners]

    def _lie_within(self, owned: list[Item], folders: Mapping[str, str]) -> bool:
        """As slides do in their patients' folders, which are then the wider groups."""
        homes = {(min(self._owners[item.id]), folders.get(folder_of(item))) for item in owned}
        used = {folder for _, folder in homes}
        return None not in used and len(used) < len(homes) == len(dict(homes))
