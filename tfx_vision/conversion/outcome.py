"""What the finished jobs add up to: the rejects, the verdict on them, and the manifest."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from tfx_vision.conversion.jobs import Job, Receipt
from tfx_vision.conversion.planning import Plan
from tfx_vision.conversion.splits import Assignment
from tfx_vision.schemas.manifest import FORMAT_VERSION, Manifest, Reject, Split
from tfx_vision.schemas.options import Options
from tfx_vision.schemas.statistics import Statistics

_SHOWN_REJECTS = 5


@dataclass
class Outcome:
    plan: Plan
    jobs: Sequence[Job] = ()
    receipts: Mapping[str, Receipt] = field(default_factory=dict)

    def _finished(self) -> list[tuple[Job, Receipt]]:
        return [(job, self.receipts[job.key]) for job in self.jobs if job.key in self.receipts]

    @property
    def total(self) -> int:
        return sum(item.units for item in self.plan.items) + len(self.plan.found.rejects)

    @property
    def bad(self) -> int:
        converting = sum(p.units for _, receipt in self._finished() for p in receipt.problems)
        return min(len(self.plan.found.rejects) + converting, self.total)

    @property
    def rejects_left(self) -> float:
        """How many more items may be rejected; below zero, the conversion fails."""
        return self.plan.options.max_reject_fraction * self.total + 1e-9 - self.bad

    def rejects(self) -> list[Reject]:
        rejects = list(self.plan.found.rejects)
        for job, receipt in self._finished():
            items = {item.id: item for item in job.items} if receipt.problems else {}
            for problem in receipt.problems:
                item = items[problem.item]
                path, line = problem.path or item.main_path, problem.line
                if problem.row is not None and item.table:
                    path, line = item.table, item.lines[problem.row]
                rejects.append(Reject(path, problem.reason, line, problem.partial))
        return sorted(rejects, key=lambda reject: (reject.path, reject.line or 0, reject.reason))

    def failure(self, listed_in: str) -> str:
        rejects, limit = self.rejects(), self.plan.options.max_reject_fraction
        shown = "".join(f"\n  {reject}" for reject in rejects[:_SHOWN_REJECTS])
        has_records = any(receipt.shards for _, receipt in self._finished())
        if self.rejects_left >= 0 or (self.bad == self.total and not has_records):
            return f"No item gave a record.{shown}\nThe rejects are listed in {listed_in}."
        return (
            f"{self.bad:,} of {self.total:,} items were rejected ({self.bad / self.total:.1%}), "
            f"over the limit of {limit:.1%}:{shown}\nThey are listed in {listed_in}. Mend them, or "
            "raise --max-reject-fraction; finished shards are kept for the rerun."
        )

    def productive_groups(self) -> dict[str, set[str]]:
        """The groups that gave records, by split."""
        groups: dict[str, set[str]] = defaultdict(set)
        for job, receipt in self._finished():
            barren = set(receipt.barren)
            groups[job.split].update(item.group for item in job.items if item.id not in barren)
        return {split: members for split, members in groups.items() if members}

    def manifest(self, assignment: Assignment, counts: Mapping[str, int]) -> Manifest:
        plan, groups, splits = self.plan, self.productive_groups(), {}
        totals = plan.found.counts + Counter(counts)
        for _, receipt in self._finished():
            totals.update(receipt.counts)
        for name in sorted(groups, key=lambda name: (name != "train", name)):
            receipts = [receipt for job, receipt in self._finished() if job.split == name]
            shards = [shard for receipt in receipts for shard in receipt.shards]
            statistics = Statistics.total(receipt.statistics for receipt in receipts)
            labelled = any(item.labelled for item in assignment.items[name])
            records, examples = sum(s.records for s in shards), sum(r.examples for r in receipts)
            splits[name] = Split(records, examples, len(groups[name]), labelled, statistics, shards)

        labels = plan.recipe.labels
        if not labels.declared:
            highest = max(
                (i for split in splits.values() for i in split.statistics.class_counts), default=-1
            )
            labels = msgspec.structs.replace(labels, names=[str(i) for i in range(highest + 1)])
        return Manifest(
            format_version=FORMAT_VERSION,
            task=plan.recipe.task,
            layout=plan.recipe.layout,
            options=plan.options.without("workers", *Options.PATHS),
            labels=labels,
            splits=splits,
            items=self.total,
            rejected=self.bad,
            counts=dict(sorted(totals.items())),
            notes=list(dict.fromkeys(plan.found.notes + assignment.notes)),
            moved_groups=assignment.moved,
        )
