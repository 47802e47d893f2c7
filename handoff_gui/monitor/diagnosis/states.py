"""What one row is doing, and searching rows."""

from collections.abc import Sequence

from handoff_gui.core.bundles.item import Item
from handoff_gui.core.site.paths import Stage, from_run, worker_of
from handoff_gui.monitor.scan.archive import Archived
from handoff_gui.monitor.scan.snapshot import Snapshot


def passing_state(snapshot: Snapshot, item: Item) -> str:
    """For an item that no problem covers."""
    if item.temp:
        return "uploading"
    if item.stage is not Stage.INCOMING:
        return "moving" if item.path in snapshot.split_at else "claimed"
    if snapshot.is_complete(item):
        state = snapshot.key_state(item)
        return (
            "duplicate"
            if state.done
            else "key-busy"
            if state.unfinished
            else "locked"
            if snapshot.lease_over(item.path)
            else "ready"
        )
    if item.payload and snapshot.settings.files.complete_when == "unknown":
        return (
            "being-written" if snapshot.now - item.touched < snapshot.settings.waits.grace else "completeness-unknown"
        )
    return "moving" if item.path in snapshot.split_at else "arriving"


def owner_name(snapshot: Snapshot, item: Item) -> str:
    """Its lease's owner; with no lease, the name of its worker's folder."""
    lease = snapshot.lease_over(item.path)
    if lease and (lease.owner_id or lease.host):
        return lease.owner_id or lease.owner
    if item.stage is Stage.PROCESSING:
        return worker_of(item.folder) or snapshot.paths.below(item.folder)
    return item.failure.worker if item.failure else ""


def search_items(snapshot: Snapshot, items: Sequence[Item], text: str) -> list[Item]:
    """By path, key, owner, host or cause."""
    text = _wanted(text)

    def words(item: Item) -> str:
        lease = snapshot.lease_over(item.path) if item.stage is Stage.PROCESSING else None
        about = f"{item.failure.cause}\n{item.failure.worker} on {item.failure.host}" if item.failure else ""
        return f"{item.path}\n{item.manifest.idempotency_key or ''}\n{lease.owner if lease else ''}\n{about}"

    return [item for item in items if text in words(item).lower()]


def search_archive(rows: Sequence[Archived], text: str, claims: Sequence[str] = ()) -> list[Archived]:
    """By name, or by folder, which in ours holds the day and the worker. `claims` are those of a key of that name."""
    text = _wanted(text)
    folder, _, name = text.rpartition("/")
    known = {claim.rpartition("/")[2]: from_run(claim) for claim in claims if from_run(claim)}
    folders = {each: text in each.lower() for each in {row.folder for row in rows}}
    return [
        row
        for row in rows
        if folders[row.folder]
        or (name in row.name.lower() and (not folder or text in row.path.lower()))
        or (known and row.name in known and row.path.endswith(known[row.name]))
    ]


def _wanted(text: str) -> str:
    return text.strip().strip('"').replace("\\", "/").lower()
