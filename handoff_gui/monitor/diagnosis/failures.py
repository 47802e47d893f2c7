"""Problems in `error/`, grouped by what went wrong."""

from handoff_gui.core.bundles.item import Item
from handoff_gui.core.files.excerpts import signature
from handoff_gui.core.site.paths import Stage
from handoff_gui.core.stages.stage_items import StageItems
from handoff_gui.monitor.scan.snapshot import Snapshot

from .incoming import SEVERAL_FAULTS
from .problems import Action, Findings

NO_CAUSE = "no cause was recorded"


def cause_of(item: Item) -> str:
    return item.failure.cause if item.failure else item.fault.evidence if item.fault else NO_CAUSE


def check_failures(snapshot: Snapshot, found: Findings) -> None:
    items, grace = snapshot.items[Stage.ERROR], snapshot.settings.waits.grace
    split = {item.path for item in items.odd if item.path in snapshot.split_at}
    for item in items.odd:
        if not (item.payload or item.run_note or item.path in split) and snapshot.now - item.touched >= grace:
            sentence = f"{item.path} has a marker but no payload"
            found.add("missing-payload", item.path, sentence, "markers have no payload", Action.QUARANTINE)
    found.include(items.remembered(_failures, split))


def _no_longer_fits(item: Item) -> bool:
    return bool(item.run_note and item.run_note.payload and item.manifest.hash)


def _failures(items: StageItems, split: set[str]) -> Findings:
    found = Findings()
    for item in (item for item in items if (item.payload or item.run_note) and item.path not in split):
        why = cause_of(item)
        code = item.fault.code if item.fault else item.failure.code if item.failure else "failed"
        sentence = f"{item.name} failed: {why}"
        if item.run_note and item.failure and (item.fault or not item.payload or _no_longer_fits(item)):
            # Its own handler did that, so it is no fault of the sender, and a retry would be refused.
            did = "changed" if item.payload else "removed"
            sentence += f". Its handler {did} the file, so it must be sent again"
            code, several, action = "failed", f"bundles failed, and their handlers {did} them: {why}", Action.QUARANTINE
            cause = f"failed:{did}:{signature(why, item.name)}"
        elif code in SEVERAL_FAULTS:
            several, action, cause = SEVERAL_FAULTS[code], Action.QUARANTINE, code
        elif code == "key-conflict":
            several, action, cause = "bundles have keys that are done with other content", Action.ACCEPT, code
        elif item.temp:
            code, several, action = "failed", "temp files are in the error folder", Action.QUARANTINE
            cause = "error:temp"
        else:
            code, several, action = "failed", f"bundles failed: {why}", Action.RETRY
            cause = f"failed:{signature(why, item.name)}"
        if code != "failed":
            found.add(code, item.path, sentence, several, action, f"error:{cause}")
            cause = f"error:{cause}"
        found.add("failed", item.path, sentence, several, action, cause)
    return found
