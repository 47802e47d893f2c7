"""What a diagnosis is made of: problems, and the causes that they are grouped by."""

from collections.abc import KeysView, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from functools import cached_property

from handoff_gui.monitor.scan.acknowledgements import Acknowledgement


class Severity(IntEnum):
    CRITICAL = 0
    WARNING = 1
    NOTE = 2


class Action(StrEnum):
    RECLAIM = "reclaim"
    RETRY = "retry"
    QUARANTINE = "quarantine"
    RESTORE = "restore"
    RELEASE = "release"
    REPLAY = "replay"
    HANDLED = "handled"
    ACCEPT = "accept"
    VOUCH = "vouch"
    DISMISS = "dismiss"


SEVERITIES = {
    "unreachable": Severity.CRITICAL,
    "ledger-changed": Severity.CRITICAL,
    "stale-lease": Severity.CRITICAL,
    "abandoned-claim": Severity.CRITICAL,
    "in-doubt": Severity.CRITICAL,
    "stalled": Severity.CRITICAL,
    "missing-arrival": Severity.CRITICAL,
    "failed": Severity.CRITICAL,
    "key-conflict": Severity.CRITICAL,
    "split-bundle": Severity.CRITICAL,
    "bad-manifest": Severity.CRITICAL,
    "size-mismatch": Severity.CRITICAL,
    "hash-mismatch": Severity.CRITICAL,
    "count-mismatch": Severity.CRITICAL,
    "not-a-file": Severity.CRITICAL,
    "backlog": Severity.WARNING,
    "ownerless-lock": Severity.WARNING,
    "missing-marker": Severity.WARNING,
    "early-marker": Severity.WARNING,
    "missing-payload": Severity.WARNING,
    "abandoned-temp": Severity.WARNING,
    "arrival-due": Severity.WARNING,
    "clock-skew": Severity.WARNING,
    "duplicate": Severity.NOTE,
}
"""Every code, worst first."""
_RANKS = {code: rank for rank, code in enumerate(SEVERITIES)}


@dataclass(frozen=True)
class Problem:
    code: str
    cause: str
    """Problems with one cause have one repair. It stays the same from scan to scan and from desk to desk."""
    message: str
    action: Action | None
    evidence: Mapping[str, str]
    """A sentence for each path."""
    severity: Severity

    @property
    def paths(self) -> list[str]:
        return list(self.evidence)


@dataclass(frozen=True)
class Cause:
    problems: Sequence[Problem]
    """The first speaks for them all."""
    acknowledgement: Acknowledgement | None = None

    @cached_property
    def paths(self) -> KeysView[str]:
        if len(self.problems) == 1:
            return self.lead.evidence.keys()
        return {path: None for problem in self.problems for path in problem.evidence}.keys()

    @property
    def lead(self) -> Problem:
        return self.problems[0]

    @property
    def key(self) -> str:
        return self.lead.cause


@dataclass
class _Finding:
    several: str
    action: Action | None
    evidence: dict[str, str] = field(default_factory=dict)
    is_guess: bool = False


class Findings:
    """Collects evidence, path by path, into one problem for each code and cause."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, str], _Finding] = {}

    def add(
        self,
        code: str,
        path: str,
        sentence: str,
        several: str = "",
        action: Action | None = None,
        cause: str = "",
        is_guess: bool = False,
    ) -> None:
        """`several` follows the count where the problem covers more than one path. With no cause, the code is one.

        A guess is a warning at most.
        """
        finding = self._found.get(key := (code, cause or code))
        if not finding:
            finding = self._found[key] = _Finding(several, action, is_guess=is_guess)
        finding.evidence[path] = sentence

    def add_many(self, code: str, evidence: dict[str, str], several: str) -> None:
        """The whole of a problem that has no action. `evidence` is not copied."""
        self._found[code, code] = _Finding(several, None, evidence)

    def include(self, other: "Findings") -> None:
        """For findings whose codes and causes nothing else adds to. They are not copied."""
        self._found |= other._found

    def problems(self) -> list[Problem]:
        problems = []
        for (code, cause), finding in self._found.items():
            count, first = len(finding.evidence), next(iter(finding.evidence.values()))
            message = f"{count:,} {finding.several}" if count > 1 and finding.several else first
            severity = max(SEVERITIES[code], Severity.WARNING) if finding.is_guess else SEVERITIES[code]
            problems.append(Problem(code, cause, message, finding.action, finding.evidence, severity))
        return sorted(problems, key=lambda each: (each.severity, _RANKS[each.code], -len(each.evidence), each.cause))


def group_by_cause(problems: Sequence[Problem], acknowledgements: Sequence[Acknowledgement] = ()) -> list[Cause]:
    """Worst first, with those that someone has acknowledged last."""
    grouped: dict[str, list[Problem]] = {}
    for problem in problems:
        grouped.setdefault(problem.cause, []).append(problem)
    notes = {note.cause: note for note in acknowledgements}
    causes = [Cause(members, notes.get(key)) for key, members in grouped.items()]
    return sorted(causes, key=lambda cause: (bool(cause.acknowledgement), cause.lead.severity, _weight(cause)))


def _weight(cause: Cause) -> tuple[int, int]:
    return _RANKS[cause.lead.code], -len(cause.paths)
