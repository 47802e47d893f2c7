"""What has happened: changes that were seen between scans, and everyone's actions from the journal."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from handoff_gui.core.files.json_files import seconds_of
from handoff_gui.core.site.journal import JournalEntry
from handoff_gui.core.site.paths import Stage
from handoff_gui.monitor.scan.snapshot import Snapshot
from handoff_gui.monitor.words import counted

KEPT = 1000

_ENTERED = {
    Stage.INCOMING: "came into incoming",
    Stage.PROCESSING: "claimed",
    Stage.ERROR: "failed",
    Stage.QUARANTINE: "set aside",
}


class Happening(Struct, frozen=True):
    at: float
    who: str
    what: str
    path: str
    """Tells it from every other."""

    @property
    def name(self) -> str:
        return self.path


class Activity:
    def __init__(self) -> None:
        self.seen: tuple[Happening, ...] = ()
        """Newest first."""

    def compare(self, before: Snapshot | None, after: Snapshot) -> bool:
        """Note what has changed, and say whether any item has moved."""
        if not before:
            return False
        names: dict[str, list[str]] = defaultdict(list)
        left: set[str] = set()
        for stage, items in after.items.items():
            if items != before.items[stage]:
                old = {item.path: item.name for item in before.items[stage] if not item.temp}
                for item in items:
                    if not item.temp and old.pop(item.path, None) is None:
                        names[_ENTERED[stage]].append(item.name)
                left.update(old.values())
        if gone := left.difference(*names.values()):
            names["left the working folders"] = sorted(gone)
        news = [f"{each[0] if len(each) == 1 else counted(len(each), 'bundle')} {verb}" for verb, each in names.items()]
        if before.settings != after.settings and not (
            before.paths.guessed and before.settings.folders == after.settings.folders
        ):
            news.append("The site's settings were changed")
        was = {lease.path: before.state(lease) for lease in before.leases}
        for lease in after.leases:
            if was.get(lease.path) is not (state := after.state(lease)):
                news.append(f"The lease of {lease.owner} is {state}")
        fresh = [Happening(after.now, "", what, f"{after.now}:{what}") for what in news]
        self.seen = (*fresh, *self.seen)[:KEPT] if fresh else self.seen
        return bool(names)


def summary(entry: JournalEntry) -> str:
    intent, ending = entry.intent, entry.ending
    subject = intent.steps[0].path if len(intent.steps) == 1 else counted(len(intent.steps), "item")
    refused = sum(not line.done for line in ending.steps) if ending else 0
    outcome = " (running, or interrupted)" if not ending else f" ({refused:,} refused)" if refused else ""
    return f"{intent.action.capitalize()} {subject}{outcome}" + (f": {intent.reason}" if intent.reason else "")


def timeline(seen: Iterable[Happening], journal: Sequence[JournalEntry]) -> list[Happening]:
    actions = [Happening(seconds_of(entry.intent.at), entry.intent.who, summary(entry), entry.id) for entry in journal]
    return sorted([*actions, *seen], key=lambda happening: happening.at, reverse=True)
