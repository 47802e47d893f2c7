"""What cells are drawn from: one picture of a site, and the time, which runs on between scans."""

import time
from dataclasses import dataclass

from handoff_gui.monitor.live import Picture
from handoff_gui.monitor.looking import Code, Item, Problem, Snapshot, State, Status, passing_state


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

    def state(self, item: Item) -> Code | State:
        problem = self.problem(item.path)
        return problem.code if problem else passing_state(self.snapshot, item)
