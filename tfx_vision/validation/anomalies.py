"""What validation finds, and the verdict on it."""

from collections.abc import Sequence
from typing import Literal

import msgspec

Severity = Literal["error", "warning"]

_NAMED = 3


class Offender(msgspec.Struct):
    """A record at fault. `number` is its place in the split, or None for a whole file."""

    split: str
    number: int | None
    source: str
    value: str
    twin: int | None = None
    """The training record that it resembles."""


class Anomaly(msgspec.Struct):
    """`offenders` are the first few of `count`."""

    check: str
    severity: Severity
    split: str
    description: str
    count: int = 0
    offenders: list[Offender] = []

    def __str__(self) -> str:
        named = ", ".join(f"{each.source} ({each.value})" for each in self.offenders[:_NAMED])
        more = f" and {self.count - _NAMED:,} more" if self.count > _NAMED else ""
        return f"{self.description}{f' See {named}{more}.' if named else ''}"


class Verdict(msgspec.Struct):
    passed: bool
    errors: int
    warnings: int
    anomalies: list[Anomaly]

    @classmethod
    def on(cls, anomalies: Sequence[Anomaly], strict: bool) -> "Verdict":
        errors = sum(anomaly.severity == "error" for anomaly in anomalies)
        ordered = sorted(anomalies, key=lambda anomaly: anomaly.severity)
        return cls(not (anomalies if strict else errors), errors, len(anomalies) - errors, ordered)

    @property
    def headline(self) -> str:
        counts = [
            f"{n} {kind}{'s' * (n > 1)}"
            for kind, n in (("error", self.errors), ("warning", self.warnings))
            if n
        ]
        return f"{'passed' if self.passed else 'failed'}, {' and '.join(counts) or 'no anomalies'}"

    def __str__(self) -> str:
        lines = [
            f"\n  {each.severity} [{each.split}] {each.check}: {each}" for each in self.anomalies
        ]
        return f"Validation {self.headline}{''.join(lines)}"
