"""The one table of actions: their words, icons and shortcuts, and which rows each is for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from handoff_gui.core.bundles.item import Item
from handoff_gui.core.leases.lease import Lease
from handoff_gui.core.site.paths import Stage
from handoff_gui.monitor.diagnosis.problems import Action
from handoff_gui.monitor.scan.archive import Archived

from .shown_status import ShownStatus
from .widgets import translate

Row = Item | Lease | Archived


@dataclass(frozen=True)
class Command:
    verb: str
    past: str
    """With {count}."""
    tip: str
    shortcut: str
    suits: Callable[[ShownStatus, Row], bool]
    icon: str = ""
    """Those that have one get a button."""


def _in(*stages: Stage) -> Callable[[ShownStatus, Row], bool]:
    return lambda _, row: isinstance(row, Item) and row.stage in stages


def _reclaimable(shown: ShownStatus, row: Row) -> bool:
    if isinstance(row, Item):
        return row.stage is Stage.PROCESSING or shown.state(row) in ("split-bundle", "in-doubt")
    return isinstance(row, Lease)


@cache
def commands() -> dict[Action, Command]:
    return {
        Action.RECLAIM: Command(
            translate("ui", "Reclaim"),
            translate("ui", "Reclaimed {count}"),
            translate("ui", "Return a dead worker's bundles to incoming, and retire its lease"),
            *("Ctrl+R", _reclaimable, "reclaim"),
        ),
        Action.RETRY: Command(
            translate("ui", "Retry"),
            translate("ui", "Retried {count}"),
            translate("ui", "Verify failed bundles and return them to incoming"),
            *("Ctrl+T", _in(Stage.ERROR), "retry"),
        ),
        Action.QUARANTINE: Command(
            translate("ui", "Quarantine"),
            translate("ui", "Quarantined {count}"),
            translate("ui", "Set bundles or leftovers aside. Nothing is deleted"),
            *("Del", _in(Stage.INCOMING, Stage.PROCESSING, Stage.ERROR), "quarantine"),
        ),
        Action.RESTORE: Command(
            translate("ui", "Restore"),
            translate("ui", "Restored {count}"),
            translate("ui", "Put quarantined items back where they were"),
            *("Ctrl+U", _in(Stage.QUARANTINE), "restore"),
        ),
        Action.RELEASE: Command(
            translate("ui", "Release"),
            translate("ui", "Released {count}"),
            translate("ui", "Retire a stale lease or an ownerless lock"),
            *("Ctrl+L", lambda _, row: isinstance(row, Lease), "release"),
        ),
        Action.REPLAY: Command(
            translate("ui", "Replay"),
            translate("ui", "Replayed {count}"),
            translate("ui", "Run archived bundles again, as after a database restore. The originals stay"),
            *("Ctrl+Shift+R", lambda _, row: isinstance(row, Archived)),
        ),
        Action.HANDLED: Command(
            translate("ui", "Mark as handled elsewhere"),
            translate("ui", "Archived {count} as handled elsewhere"),
            translate("ui", "Archive a failure that was loaded by hand, and mark its key done"),
            *("Ctrl+Shift+H", _in(Stage.ERROR, Stage.QUARANTINE)),
        ),
        Action.ACCEPT: Command(
            translate("ui", "Accept correction"),
            translate("ui", "Accepted the correction: {count}"),
            translate("ui", "Compare two contents of one key, and run the newer"),
            *("Ctrl+Shift+A", lambda shown, row: isinstance(row, Item) and shown.state(row) == "key-conflict"),
        ),
        Action.VOUCH: Command(
            translate("ui", "Vouch for"),
            translate("ui", "Vouched for {count}"),
            translate("ui", "Give a marker to a payload that you know is complete"),
            "Ctrl+Shift+V",
            lambda shown, row: (
                isinstance(row, Item) and shown.state(row) in ("missing-marker", "early-marker", "arriving")
            ),
        ),
        Action.DISMISS: Command(
            translate("ui", "Dismiss"),
            translate("ui", "Dismissed {count}"),
            translate("ui", "Close quarantined items that will never run. The files are kept"),
            *("Ctrl+Shift+D", _in(Stage.QUARANTINE)),
        ),
    }


def subject(items: int, locks: int, only_name: str = "") -> str:
    """What an action is about, as "orders.csv", "37 items" or "2 locks"."""
    if items == 1 or (not items and locks == 1):
        return only_name
    return (translate("ui", "{count} items") if items or not locks else translate("ui", "{count} locks")).format(
        count=f"{items or locks:,}"
    )
