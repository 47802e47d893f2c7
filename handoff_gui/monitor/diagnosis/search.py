"""Find the rows that match what an operator typed."""

from collections.abc import Sequence

from handoff_gui.core.bundles.item import Item
from handoff_gui.core.ledger.homes import ledger_of
from handoff_gui.core.site.paths import Stage, from_run
from handoff_gui.core.site.site import Site
from handoff_gui.monitor.scan.archive import Archived
from handoff_gui.monitor.scan.snapshot import Snapshot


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


def claims_of(site: Site, key: str) -> tuple[str, ...]:
    """Where the ledger says that a key's bundles were claimed."""
    return tuple(record.claim for record in ledger_of(site).state(key).history if record.claim)


def _wanted(text: str) -> str:
    return text.strip().strip('"').replace("\\", "/").lower()
