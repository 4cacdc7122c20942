"""The hidden folder in OUT that holds staged shards and the receipts of finished jobs."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field

from tfx_vision import storage
from tfx_vision.errors import DataError, UsageError
from tfx_vision.schemas.manifest import WORK_FOLDER


@dataclass(frozen=True)
class Workspace:
    out: str
    run: str = field(default_factory=lambda: uuid.uuid4().hex)

    def path(self, *names: str) -> str:
        return storage.join(self.out, WORK_FOLDER, *names)

    def final(self, name: str) -> str:
        return storage.join(self.out, name)

    def staged(self, name: str) -> str:
        return self.path("staged", name)

    def receipt(self, key: str) -> str:
        return self.path("receipts", f"{key}.json")

    def scratch(self, *names: str) -> str:
        """A file that matters to this run alone."""
        return self.path("runs", self.run, *names)

    def read_result(self, name: str) -> bytes:
        if not storage.exists(self.scratch(name)):
            raise self.unfinished()
        return storage.read_bytes(self.scratch(name))

    def unfinished(self) -> DataError:
        return DataError(
            f"The runner finished, but its results are not in {self.out}. "
            "Every worker must see that folder at the same path. Nothing was committed."
        )

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Keeps other local writers out. The lock dies with its process."""
        import filelock  # Slow to import, and no worker needs it.

        with contextlib.ExitStack() as stack:
            if not storage.is_remote(self.out):
                try:
                    os.makedirs(self.path(), exist_ok=True)
                    stack.enter_context(filelock.FileLock(self.path("lock"), timeout=0))
                except filelock.Timeout:
                    raise DataError(
                        f"Another process is writing {self.out}. Wait for it, "
                        "or choose another OUT."
                    ) from None
                except (PermissionError, NotADirectoryError, FileExistsError) as error:
                    raise UsageError(f"OUT must be a folder that you can write: {error}") from None
            storage.delete_folder(self.path("runs"))
            try:
                yield
            finally:
                storage.delete_folder(self.path("runs"))
