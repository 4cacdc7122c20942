"""Errors whose message is meant for the user, with no traceback."""


class VisionError(ValueError):
    """Base of every error that tfx-vision raises on purpose."""

    exit_status = 1


class UsageError(VisionError):
    """The request is wrong: an option, a path or a missing install."""

    exit_status = 2


class DataError(VisionError):
    """The data failed a check."""


class BadItem(DataError):
    """One source cannot be used. Conversion lists it among the rejects and goes on."""

    def __init__(self, reason: str, path: str | None = None) -> None:
        super().__init__(reason)
        self.path = path
