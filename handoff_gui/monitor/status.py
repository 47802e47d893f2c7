"""One look at a site, and its form as JSON."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from handoff_gui.core.site.paths import Stage
from handoff_gui.core.site.site import Location, Site
from handoff_gui.monitor.diagnosis.checks import diagnose
from handoff_gui.monitor.diagnosis.problems import Cause, Problem, group_by_cause
from handoff_gui.monitor.scan.archive import ArchiveIndex, ArchiveView
from handoff_gui.monitor.scan.scanner import Scanner
from handoff_gui.monitor.scan.snapshot import Snapshot

_INDEXED = 1000


@dataclass(frozen=True, eq=False)
class Status:
    snapshot: Snapshot
    archive: ArchiveView | None
    """None while it is still being read."""
    problems: Sequence[Problem]
    causes: Sequence[Cause]

    @classmethod
    def of(cls, snapshot: Snapshot, archive: ArchiveView | None) -> "Status":
        problems = diagnose(snapshot, archive)
        return cls(snapshot, archive, problems, group_by_cause(problems, snapshot.acknowledgements))

    def with_archive(self, archive: ArchiveView | None) -> "Status":
        has_bearing = self.snapshot.settings.expect or any(view and view.troubles for view in (archive, self.archive))
        return Status.of(self.snapshot, archive) if has_bearing else replace(self, archive=archive)

    @cached_property
    def _flags(self) -> tuple[list[Problem], dict[str, int], list[int]]:
        """The problems by how much they say of a path, an index of the small ones, and the places of the large."""
        ranked = sorted(self.problems, key=lambda problem: problem.code in ("abandoned-claim", "failed", "backlog"))
        large = [rank for rank, problem in enumerate(ranked) if len(problem.evidence) > _INDEXED]
        small = [(rank, problem.evidence) for rank, problem in enumerate(ranked) if len(problem.evidence) <= _INDEXED]
        return ranked, {path: rank for rank, paths in reversed(small) for path in paths}, large

    def problem_at(self, path: str) -> Problem | None:
        """Of the problems that a path has, the one that says most about it."""
        ranked, index, large = self._flags
        best = index.get(path, len(ranked))
        best = next((rank for rank in large if rank < best and path in ranked[rank].evidence), best) if large else best
        return ranked[best] if best < len(ranked) else None

    @property
    def counts(self) -> dict[Stage, int]:
        archived = self.archive.count if self.archive else 0
        return {stage: archived if stage is Stage.ARCHIVE else self.snapshot.counts[stage] for stage in Stage}

    @property
    def exit_code(self) -> int:
        return 3 if any(problem.code == "unreachable" for problem in self.problems) else int(bool(self.problems))

    def as_json(self) -> dict[str, object]:
        snapshot = self.snapshot
        notes = {cause.key: cause.acknowledgement for cause in self.causes}
        return {
            "site": snapshot.root,
            "counts": {stage.value: count for stage, count in self.counts.items()},
            "leases": [
                {
                    "path": lease.path,
                    "ownerId": lease.owner_id,
                    "host": lease.host,
                    "pid": int(lease.pid) if lease.pid and lease.pid.isdecimal() else None,
                    "expiresAt": lease.expires_at and lease.expires_at.isoformat(),
                    "state": snapshot.state(lease).value,
                }
                for lease in snapshot.leases
            ],
            "problems": [
                {
                    "code": problem.code,
                    "severity": problem.severity.name.lower(),
                    "message": problem.message,
                    "action": problem.action and problem.action.value,
                    "cause": problem.cause,
                    "acknowledged": (note := notes[problem.cause]) and {"who": note.who, "note": note.note},
                    "paths": problem.paths,
                }
                for problem in self.problems
            ],
        }


def status(site: Site | Location, *, verify: bool = False, archive_rows: bool = False) -> Status:
    """`verify` also hashes waiting payloads. `archive_rows` reads the archive's sizes and times, not just its count."""
    site = Site.of(site)
    scanner = Scanner(site)
    snapshot = scanner.scan()
    if verify:
        scanner.verify_all(snapshot.items[Stage.INCOMING])
        snapshot = scanner.scan(thorough=False)
    archive = ArchiveIndex(site, count_only=not (archive_rows or snapshot.settings.expect)).scan()
    return Status.of(snapshot, archive)
