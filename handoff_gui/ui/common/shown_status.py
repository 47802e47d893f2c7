"""What cells are drawn from: one picture of a site, and the time, which runs on between scans."""

import time
from dataclasses import dataclass

from handoff_gui.core.bundles.item import Item
from handoff_gui.monitor.diagnosis.problems import Problem
from handoff_gui.monitor.diagnosis.states import passing_state
from handoff_gui.monitor.live.engine import Picture
from handoff_gui.monitor.scan.snapshot import Snapshot
from handoff_gui.monitor.status import Status

from .widgets import translate


@dataclass(eq=False)
class ShownStatus:
    picture: Picture
    status: Status
    frozen: bool = False
    """In an outage the clock stops, or every lease would seem to run out."""

    @property
    def snapshot(self) -> Snapshot:
        return self.status.snapshot

    @property
    def elapsed(self) -> float:
        return 0.0 if self.frozen else time.monotonic() - self.picture.scanned_at

    @property
    def now(self) -> float:
        return self.snapshot.now + self.elapsed

    def problem(self, path: str) -> Problem | None:
        return self.status.problem_at(path)

    def state(self, item: Item) -> str:
        problem = self.problem(item.path)
        return problem.code if problem else passing_state(self.snapshot, item)


def state_words() -> dict[str, str]:
    return {
        "ready": translate("ui", "Ready"),
        "uploading": translate("ui", "Uploading"),
        "arriving": translate("ui", "Arriving"),
        "moving": translate("ui", "Moving"),
        "claimed": translate("ui", "Claimed"),
        "locked": translate("ui", "Locked"),
        "key-busy": translate("ui", "Waits for key"),
        "being-written": translate("ui", "Still being written"),
        "completeness-unknown": translate("ui", "Completeness unknown"),
        "stale-lease": translate("ui", "Stale"),
        "ownerless-lock": translate("ui", "Ownerless"),
        "clock-skew": translate("ui", "Wrong clock"),
        "abandoned-claim": translate("ui", "Abandoned"),
        "in-doubt": translate("ui", "In doubt"),
        "abandoned-temp": translate("ui", "Cut off"),
        "missing-marker": translate("ui", "No marker"),
        "early-marker": translate("ui", "Early marker"),
        "stalled": translate("ui", "Stalled"),
        "missing-payload": translate("ui", "No payload"),
        "split-bundle": translate("ui", "Split"),
        "bad-manifest": translate("ui", "Bad manifest"),
        "size-mismatch": translate("ui", "Wrong size"),
        "hash-mismatch": translate("ui", "Corrupt"),
        "count-mismatch": translate("ui", "Wrong count"),
        "not-a-file": translate("ui", "Not a file"),
        "duplicate": translate("ui", "Duplicate"),
        "key-conflict": translate("ui", "Key conflict"),
        "failed": translate("ui", "Failed"),
        "backlog": translate("ui", "Not taken"),
        "unreachable": translate("ui", "Unreadable"),
    }
