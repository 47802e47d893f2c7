"""Where an item went: when someone else got there first, and after we have sent it back to `incoming/`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile

from handoff_gui.core.bundles.item import Item
from handoff_gui.core.site.paths import Stage
from handoff_gui.monitor.scan.archive import ArchiveView
from handoff_gui.monitor.scan.journal_reader import Journal
from handoff_gui.monitor.scan.scanner import Scanner
from handoff_gui.monitor.scan.snapshot import Snapshot

from .plans import Plan, Step


def _identity(item: Item) -> tuple[str, float]:
    """A move keeps both."""
    first = item.marker if item.is_folder and item.marker else item.parts[0]
    return item.name, first.modified


def whereabouts(plan: Plan, steps: Sequence[Step]) -> dict[str, str]:
    """For each step's path, who acted on it since the plan was made, and where it is now."""
    acted = {
        line.path: f"{entry.intent.who} got there first, with {entry.intent.action}."
        for entry in reversed(Journal(plan.site).since(plan.planned_at - 300))
        if entry.id != plan.id
        for line in (entry.ending.steps if entry.ending else entry.intent.steps)
        if line.done or not entry.ending
    }
    snapshot = Scanner(plan.site).scan()
    places = {_identity(item): item for item in snapshot.by_path.values()}
    news = {}
    for step in steps:
        now = places.get(_identity(step.item)) if step.item else None
        sentences = [acted.get(step.path, "")]
        if now and now.path != step.path:
            lease = snapshot.lease_over(now.path)
            sentences.append(f"It is now at {now.path}" + (f", held by {lease.owner}." if lease else "."))
        elif step.item and not now and step.path not in snapshot.by_path:
            sentences.append("It is no longer waiting, claimed, failed or in quarantine.")
        if text := " ".join(filter(None, sentences)):
            news[step.path] = text
    return news


def follow(items: Iterable[Item], since: float, snapshot: Snapshot, archive: ArchiveView | None) -> Counter[str]:
    """Count requeued bundles by what has become of them since."""
    places = {
        item.name: item for stage in reversed([*snapshot.items.values()]) for item in stage if item.touched >= since - 2
    }
    finished = {row.name for row in takewhile(lambda row: row.finished >= since - 2, archive.rows if archive else ())}
    overdue = snapshot.now - since >= snapshot.settings.waits.grace and snapshot.last_claim < snapshot.now - 30
    words = {
        Stage.INCOMING: "not picked up" if overdue else "waiting",
        Stage.PROCESSING: "running",
        Stage.ERROR: "failed again",
        Stage.QUARANTINE: "quarantined",
    }
    return Counter(
        words[places[item.name].stage] if item.name in places else "archived" if item.name in finished else "taken"
        for item in items
    )
