"""A lane is one Beam element: it works through pieces of the plan, and reports its progress."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import msgspec

from tfx_vision import storage
from tfx_vision.conversion.workspace import Workspace
from tfx_vision.machine import reuse_freed_pictures

STOP = "stop"


class Piece(NamedTuple):
    payload: bytes
    size: int


class Progress(msgspec.Struct):
    size: float = 0
    records: int = 0
    bad: int = 0


class Stopped(Exception):
    """The driver gave up, so the lane ends early."""


def stop_lanes(workspace: Workspace) -> None:
    storage.write_bytes(workspace.scratch(STOP), b"")


class Meter:
    """Reports through files, the one channel that every runner has."""

    def __init__(self, workspace: Workspace, path: str) -> None:
        self._workspace, self._path = workspace, path
        self._interval = 20 if storage.is_remote(path) else 0.5
        self._due = time.monotonic() + self._interval
        self._progress = Progress()

    def advance(self, size: float, records: int = 0, bad: int = 0) -> None:
        self._progress.size += size
        self._progress.records += records
        self._progress.bad += bad
        if time.monotonic() > self._due:
            self.publish()
            if storage.exists(self._workspace.scratch(STOP)):
                raise Stopped

    def publish(self) -> None:
        storage.write_bytes(self._path, msgspec.msgpack.encode(self._progress))
        self._due = time.monotonic() + self._interval


Step = Callable[[Workspace, bytes, Meter], None]
Lane = tuple[int, Sequence[tuple[int, int]]]
"""Its number, and the offset and length of each of its pieces in the stage's plan file."""


@dataclass(frozen=True)
class LaneWork:
    """With `shared`, all lanes list all pieces and each takes the next that is free."""

    step: Step
    workspace: Workspace
    stage: str
    shared: bool

    def __call__(self, lane: Lane) -> int:
        number, spans = lane
        # Lanes are the parallelism; OpenCV's own threads would only compete with them.
        cv2.setNumThreads(1)
        reuse_freed_pictures()
        meter = Meter(self.workspace, self.workspace.scratch(self.stage, "progress", str(number)))
        try:
            with storage.open_read(self.workspace.scratch(self.stage, "plan")) as plan:
                for offset, length in spans:
                    if not self.shared or self._claim(offset):
                        plan.seek(offset)
                        self.step(self.workspace, plan.read(length), meter)
            meter.publish()
        except Stopped:
            pass
        except BaseException:
            if self.shared:
                stop_lanes(self.workspace)
            raise
        return number

    def _claim(self, offset: int) -> bool:
        try:
            open(self.workspace.scratch(self.stage, f"claim-{offset}"), "x").close()
        except FileExistsError:
            return False
        return True
