"""Try what the protocol needs of a share, in scratch folders that are removed again."""

import shutil
import statistics
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from handoff_gui.core.basics.environment import unique_token
from handoff_gui.core.errors import HandoffError, NameTaken, Unreachable
from handoff_gui.core.files.entry import Kind, join
from handoff_gui.core.leases.lease import CLOCK_TOLERANCE
from handoff_gui.core.site.paths import Stage
from handoff_gui.core.site.site import Site
from handoff_gui.monitor.live.watcher import observe
from handoff_gui.monitor.words import duration, size

Grade = Literal["ok", "warning", "failed"]
Answer = tuple[Grade, str]

_RIVALS, _ROUNDS = 4, 5
_LOW_SPACE = 1 << 30
_SLOW = 0.05


@dataclass(frozen=True)
class Finding:
    name: str
    grade: Grade
    meaning: str


def check_share(site: Site) -> list[Finding]:
    site.reload()
    site.require_writable()
    trial = _Trial(site)
    checks: dict[str, Callable[[], Answer]] = {
        "Exclusive create": trial.exclusive_create,
        "Moves never replace": trial.no_replace,
        "Moves between stages": trial.stages,
        "Writing in place": trial.rewrite,
        "Clock": trial.clock,
        "Notifications": trial.notifications,
        "Latency": trial.latency,
    }
    permission = _attempt("Permissions", trial.permissions)
    try:
        findings = [_attempt(name, check) for name, check in checks.items() if permission.grade != "failed"]
    finally:
        trial.clean_up()
    return [permission, *findings, _attempt("Free space", trial.free_space)]


def _attempt(name: str, check: Callable[[], Answer]) -> Finding:
    try:
        return Finding(name, *check())
    except Unreachable:
        raise
    except HandoffError as error:
        return Finding(name, "failed", f"{error} Senders, workers and the buttons need this to work.")


class _Trial:
    def __init__(self, site: Site) -> None:
        self.site, self.disk = site, site.disk
        self.folder = f".handoff-check-{unique_token()}.tmp"
        self._visited = [self.folder]

    def _file(self, name: str) -> str:
        self.disk.create(path := join(self.folder, name), name.encode())
        return path

    def clean_up(self) -> None:
        for folder in self._visited:
            with suppress(HandoffError):
                for entry in self.disk.list(folder):
                    (self.disk.remove_folder if entry.kind is Kind.FOLDER else self.disk.remove)(entry.path)
                self.disk.remove_folder(folder)

    def permissions(self) -> Answer:
        self.disk.make_folder(self.folder)
        self.disk.remove(self._file("first"))
        return "ok", "This account can create and delete files and folders here."

    def exclusive_create(self) -> Answer:
        for number in range(_ROUNDS):
            if (winners := self._race(f"race-{number}")) != 1:
                return "failed", f"{winners} rivals created one file. A key or a lease could get two owners here."
        return (
            "ok",
            f"One of {_RIVALS} rivals on this machine won each of {_ROUNDS} races, so a key or a lease has one owner.",
        )

    def _race(self, name: str) -> int:
        start, won = threading.Barrier(_RIVALS), []

        def rival() -> None:
            start.wait()
            with suppress(HandoffError):
                won.append(self._file(name))

        rivals = [threading.Thread(target=rival, daemon=True) for _ in range(_RIVALS)]
        for thread in rivals:
            thread.start()
        for thread in rivals:
            thread.join()
        return len(won)

    def no_replace(self) -> Answer:
        try:
            self.disk.move(self._file("mover"), self._file("occupant"))
        except NameTaken:
            return "ok", "A move onto an existing file is refused."
        return "warning", "A move replaced a file. Ours go to unique or reserved names, but other programs' may not."

    def stages(self) -> Answer:
        # An empty folder with a temp name, which no worker of any make would pick up.
        self.disk.make_folder(place := join(self.folder, "traveller"))
        present = [root for role in (*Stage, "ledger") for root in self.site.layout.roots(role)]
        for stage in present:
            if stage.kind is not Kind.FOLDER:
                return (
                    "failed",
                    f"{stage.path} is a {stage.kind}, not a folder of this site, so nothing is moved there.",
                )
            self._visited.append(target := join(stage.path, self.folder))
            self.disk.move(place, target)
            place = target
        tried = ", ".join(stage.path for stage in present)
        return (
            "ok",
            f"A rename reaches each of {tried}: one volume, and writable." if tried else "There are no stages yet.",
        )

    def rewrite(self) -> Answer:
        path = self._file("lease")
        self.disk.rewrite(path, b"newer")
        if self.disk.read(path) != b"newer":
            return "failed", "A write in place did not show, so a live lease could look stale."
        return "ok", "A write in place shows at once, so leases can be renewed."

    def clock(self) -> Answer:
        offset = self.disk.read_entry(self._file("clock"))[1].modified - self.site.clock.now()
        if abs(offset) < 3:
            return "ok", "This machine's clock agrees with the file server's."
        direction = "behind" if offset > 0 else "ahead of"
        said = f"This machine's clock is {duration(abs(offset))} {direction} the file server's."
        if abs(offset) < CLOCK_TOLERANCE / 4:
            return "ok", f"{said} That does no harm."
        return "warning", f"{said} No lease is broken by that, but ages and staleness can read wrong. Set the clock."

    def notifications(self) -> Answer:
        told = threading.Event()
        with suppress(Exception):  # watchdog raises all sorts where a share has no notifications
            observer = observe(self.site.root, {self.folder: False}, lambda _: told.set())
            try:
                for number in range(4):
                    self._file(f"noticed-{number}")
                    if told.wait(0.5):
                        break
            finally:
                observer.stop()
                observer.join()
        if told.is_set():
            return "ok", "This machine's own changes are notified. Other machines' may show only at the next rescan."
        return "warning", "No notification came. The window still sees every change, at its next rescan."

    def latency(self) -> Answer:
        times = []
        for number in range(9):
            started = time.perf_counter()
            self._file(f"timed-{number}")
            times.append(time.perf_counter() - started)
        typical = statistics.median(times)
        said = f"Writing a small file takes {typical * 1000:.1f} ms."
        return ("ok", said) if typical < _SLOW else ("warning", f"{said} That is slow: give workers more --jobs.")

    def free_space(self) -> Answer:
        try:
            free = shutil.disk_usage(self.disk.locate("")).free
        except OSError as error:
            return "warning", f"The share does not say how much is free ({error.strerror})."
        if free < _LOW_SPACE:
            return "warning", f"Only {size(free)} is free. On a full disk, senders fail and workers wait."
        return "ok", f"{size(free)} is free."
