"""Count how often a bundle that is safe to repeat was cut off, so that one that kills its workers is set aside."""

from handoff_gui.core.bundles.item import Failure, Item
from handoff_gui.core.files.json_files import write_time
from handoff_gui.core.ledger.base import Event, Record
from handoff_gui.core.ledger.homes import ledger_of
from handoff_gui.core.site.site import Site

MOST_CUT_OFFS = 4


def count_cut_off(site: Site, item: Item, who: str) -> Failure | None:
    """Returns its failure if this time is one too many. After a Retry the count starts again."""
    # With no key, each claim has a history of its own, so the count is kept under what stays the same.
    delivery = item.manifest.idempotency_key or f"{item.name}:{(item.marker or item.parts[0]).modified}"
    state = ledger_of(site).state(key := f"cut-off:{delivery}")
    if not (state.last and state.last.claim == item.claim):
        record = Record(Event.REOPENED, key, write_time(site.clock.now()), who, item.claim)
        ledger_of(site).append(state, record)
        state = state.after(record)
    if state.version % MOST_CUT_OFFS:
        return None
    cause = f"its handler or its worker was stopped {MOST_CUT_OFFS} times while it ran"
    return Failure(cause, attempts=state.version, failed_at=write_time(site.clock.now()))
