"""Problems with what is waiting: half-published, damaged, repeated or not taken."""

from ..core.conventions import RESERVATION
from ..core.item import Item, run_of
from ..core.lease import LeaseState
from ..core.ledger import KeyState, Record
from ..core.records import seconds_of
from ..core.schedule import window_opened
from ..core.site import Stage
from .problems import Action, Findings
from .snapshot import Snapshot
from .words import duration

SEVERAL_FAULTS = {
    "bad-manifest": "bundles have a manifest that cannot be used",
    "size-mismatch": "bundles are not the size that their manifests say",
    "hash-mismatch": "bundles do not have the content that their manifests say",
    "count-mismatch": "bundles do not have as many records as their manifests say",
    "not-a-file": "items are links, pipes or devices",
    "unreachable": "bundles cannot be read",
}


def check_incoming(snapshot: Snapshot, found: Findings) -> None:
    whole, faults = [], snapshot.content_faults
    for item in snapshot.items[Stage.INCOMING]:
        if item.marker and item.payload and not (item.fault or (faults and item.path in faults)):
            whole.append(item)
        elif item.path in snapshot.split_at:
            continue
        elif (fault := snapshot.fault(item)) and item.payload and not item.temp:
            sentence = f"{item.name} cannot be run: {fault.evidence}"
            found.add(fault.code, item.path, sentence, SEVERAL_FAULTS[fault.code], Action.QUARANTINE)
        elif snapshot.is_complete(item) or _check_partial(snapshot, item, found):
            whole.append(item)
    _check_backlog(snapshot, _check_keys(snapshot, whole, found), found)


def _check_partial(snapshot: Snapshot, item: Item, found: Findings) -> bool:
    """Returns True if, at a site with no markers, the item is as ready as anything there can be."""
    age, waits = snapshot.now - item.touched, snapshot.settings.waits
    if item.is_reservation:
        if age >= waits.grace:
            name = item.name.removesuffix(RESERVATION)
            sentence = f"A sender of {name} stopped {duration(age)} ago, and its {item.name} blocks that name"
            found.add("abandoned-temp", item.path, sentence, "temp files are no longer written", Action.QUARANTINE)
    elif item.temp:
        if age >= waits.patience:
            sentence = (
                f"{item.name} is a cut-off upload: unwritten for {duration(age)}; sender unknown, may still be running"
            )
            found.add("abandoned-temp", item.path, sentence, "temp files are no longer written", Action.QUARANTINE)
    elif age < waits.grace:
        return False
    elif not item.payload:
        sentence = f"{item.name} has had a marker but no payload for {duration(age)}"
        found.add("missing-payload", item.path, sentence, "markers have no payload", Action.QUARANTINE)
    elif snapshot.settings.files.complete_when == "unknown":
        return True
    elif item.size or not item.is_folder:
        sentence = f"{item.name} is half-published: no {'manifest' if item.is_folder else 'marker'} for {duration(age)}"
        found.add(
            "missing-marker", item.path, sentence, "files are half-published: they have no marker", Action.QUARANTINE
        )
    return False


def _check_keys(snapshot: Snapshot, whole: list[Item], found: Findings) -> list[Item]:
    """Returns those that a worker could take."""
    by_key: dict[str | None, Item] = {}
    repeated: dict[str, list[Item]] = {}
    for item in (*snapshot.items[Stage.PROCESSING], *whole):
        key = item.manifest.idempotency_key
        if key and (first := by_key.setdefault(key, item)) is not item:
            repeated.setdefault(key, [first]).append(item)
    held_back = set()
    for key, items in repeated.items():
        waiting = [item for item in items if item.stage is Stage.INCOMING]
        if _differ(items) and not snapshot.key_state(items[0]).done:
            sentence = f"The key {key} is on different contents: {', '.join(item.name for item in items[:3])}"
            for item in waiting:
                found.add("key-conflict", item.path, sentence, "", Action.QUARANTINE, f"key:{key}")
    if snapshot.keys:
        claimed = {item.manifest.idempotency_key for item in snapshot.items[Stage.PROCESSING]}
        for item in whole:
            state = snapshot.keys.get(item.manifest.idempotency_key or "")
            if state and _check_known_key(snapshot, item, state, item.key in claimed, found):
                held_back.add(item.path)
    return [item for item in whole if item.path not in held_back] if held_back else whole


def _differ(items: list[Item]) -> bool:
    return (
        len({item.manifest.hash for item in items} - {None}) > 1
        or len({item.size for item in items if item.payload}) > 1
    )


def _check_known_key(snapshot: Snapshot, item: Item, state: KeyState, claimed: bool, found: Findings) -> bool:
    """Returns True if the key keeps the bundle from running."""
    settled = snapshot.now - item.touched >= snapshot.settings.waits.grace
    if done := state.done:
        if done.hash and item.manifest.hash and done.hash != item.manifest.hash:
            sentence = f"{item.name} has the key {done.key}, which is already done with other content"
            found.add(
                "key-conflict", item.path, sentence, "bundles have keys that are done with other content", Action.ACCEPT
            )
        elif settled:
            compared = "same content" if done.hash and item.manifest.hash else "content not compared"
            sentence = f"{item.name} is a duplicate: its key {done.key} is done ({compared}), so a worker will skip it"
            found.add("duplicate", item.path, sentence, "bundles are duplicates, which a worker will skip")
        return True
    if not (start := state.unfinished):
        return False
    if settled and not claimed and starter_is_gone(snapshot, start):
        if start.safe_to_repeat:
            return False
        sentence = (
            f"{item.name} is blocked: its key was started by {start.who or 'a worker'}, which recorded no outcome"
        )
        found.add("in-doubt", item.path, sentence, "bundles are blocked by keys that are in doubt", Action.RECLAIM)
    return True


def starter_is_gone(snapshot: Snapshot, start: Record) -> bool:
    lease = snapshot.lease_over(start.claim) if run_of(start.claim) else None
    if lease:
        return snapshot.state(lease) is LeaseState.STALE
    # A worker that began during the scan has a start in the ledger and no lease in the snapshot.
    return abs(snapshot.now - seconds_of(start.at)) >= snapshot.settings.waits.grace


def _check_backlog(snapshot: Snapshot, ready: list[Item], found: Findings) -> None:
    job, patience = snapshot.settings.job, snapshot.settings.waits.patience
    opened = window_opened(job.run_window, job.time_zone, snapshot.now) if job.run_window else 0.0
    cutoff = snapshot.now - patience
    if opened is None or max(opened, snapshot.last_claim) > cutoff:
        return
    late = [item for item in ready if item.touched <= cutoff]
    if snapshot.leases:
        late = [item for item in late if not snapshot.lease_over(item.path)]
    if late:
        waited = duration(snapshot.now - min(item.touched for item in late))
        sentence = f"{late[0].name} has been ready for {waited}, and nobody takes it"
        several = f"bundles are ready and nobody takes them; the oldest has waited {waited}"
        for item in late:
            found.add("backlog", item.path, sentence if len(late) == 1 else "It is ready, and nobody takes it", several)
