"""What becomes of a bundle whose owner is gone. An operator's reclaim and a worker's takeover both use this."""

from enum import StrEnum

from msgspec import Struct

from handoff_gui.core.bundles.item import Failure, Item
from handoff_gui.core.bundles.moving import put_away, require_as_seen
from handoff_gui.core.bundles.reservations import enter
from handoff_gui.core.bundles.run_notes import without_run_note
from handoff_gui.core.bundles.unique_folders import UniqueFolder
from handoff_gui.core.bundles.verify import verify
from handoff_gui.core.errors import Changed
from handoff_gui.core.files.json_files import write_time
from handoff_gui.core.ledger.base import NEW, Event, KeyState, Record
from handoff_gui.core.ledger.homes import ledger_of, require_unmoved
from handoff_gui.core.site.paths import Stage, run_of
from handoff_gui.core.site.site import Site
from handoff_gui.core.stages.splits import travelling

from .cut_offs import count_cut_off
from .finishing import Finisher, conflict
from .returning import send_back


class Fate(StrEnum):
    RETURN = "return"
    ARCHIVE = "archive"
    FAIL = "fail"
    DOUBT = "doubt"
    REJOIN = "rejoin"
    """The payload has left `processing/`, and its marker follows."""


class Choice(StrEnum):
    RERUN = "rerun"
    DONE = "done"


def started_here(item: Item, state: KeyState) -> bool:
    start = state.unfinished
    return start is not None and (start.claim == item.claim or start.event is Event.CUT_OFF)


def _was_started(item: Item, state: KeyState) -> bool:
    return any(record.claim == item.claim and record.event is Event.STARTED for record in state.history)


def fate_of(item: Item, state: KeyState) -> Fate:
    """For an item in `processing/`, going by the ledger alone."""
    last = state.last
    if state.done:
        return Fate.ARCHIVE
    if last and last.event is Event.REOPENED and last.claim in (item.claim, item.path):
        return Fate.RETURN
    if not item.run:
        return Fate.DOUBT  # another program records no start
    if started_here(item, state):
        return Fate.RETURN if last and last.safe_to_repeat else Fate.DOUBT
    return Fate.FAIL if _failure_of(item, state) else Fate.RETURN


def _failure_of(item: Item, state: KeyState) -> Record | None:
    """Another bundle with the same key may have run since, so this need not be the last record."""
    own = next((record for record in reversed(state.history) if record.claim == item.path), None)
    return own if own and own.event is Event.FAILED else None


class Ruling(Struct, frozen=True):
    item: Item
    fate: Fate
    state: KeyState = NEW
    failure: Failure | None = None


def rule(site: Site, item: Item, state: KeyState) -> Ruling:
    if item.stage is not Stage.PROCESSING:
        return Ruling(item, Fate.REJOIN)
    fate, done = fate_of(item, state), state.done
    if fate is Fate.FAIL and (last := _failure_of(item, state)):
        failure = Failure(last.note, last.output, state.attempts, worker=last.who, failed_at=last.at)
        return Ruling(item, fate, state, failure)
    if done and done.hash and done.claim not in (item.claim, item.path) and item.payload:
        verdict = verify(site, item)
        broken = verdict.fault and Failure(verdict.fault.evidence, code=verdict.fault.code)
        if unfit := broken or conflict(site, done, verdict.hash):
            return Ruling(item, Fate.FAIL, state, unfit)
    return Ruling(item, fate, state)


class Recovery:
    """Carries rulings out. Where the owner was a worker of ours, it must have been fenced first."""

    def __init__(self, site: Site, action_id: str, who: str, reason: str) -> None:
        self.site = site
        self._who = who
        self._kept = UniqueFolder(site, action_id)
        self._reason = reason
        self._finisher = Finisher(site, action_id)

    def carry_out(self, ruling: Ruling, choice: Choice | None = None) -> str:
        """Returns where the bundle is now."""
        site, item, state = self.site, ruling.item, ruling.state
        if ruling.fate is Fate.REJOIN:
            return self._rejoin(item)
        if item.key and ledger_of(site).state(item.key) != state:
            raise Changed(f"The ledger has a newer record of {item.path}.")
        if ruling.failure:
            return self._finisher.fail(item, ruling.failure)
        if ruling.fate is Fate.DOUBT:
            require_as_seen(site, item)
            state = self.decide(item, state, choice)
        if ruling.fate is Fate.ARCHIVE or (ruling.fate is Fate.DOUBT and choice is Choice.DONE):
            if state.done and not state.done_elsewhere and item.manifest.idempotency_key:
                ledger_of(site).announce(state.done)
            return self._finisher.archive(item) if item.payload or _was_started(item, state) else self._drop(item)
        was_cut_off = ruling.fate is Fate.RETURN and started_here(item, state)
        if was_cut_off and (failure := self._why_not_repeat(item, state)):
            self.record(item, state, Event.FAILED, failure.cause)
            return self._finisher.fail(item, failure)
        if ruling.fate is Fate.RETURN and self._must_void(item, state):
            self.record(item, state, Event.REOPENED)
        if item.payload:
            return send_back(site, item, was_taken=ruling.fate is Fate.DOUBT, label=self._kept.place([item.name]))
        if not _was_started(item, state):
            return self._drop(item)
        cause = "its handler removed its file and was stopped, so it must be sent again"
        return self._finisher.fail(
            item, Failure(cause, attempts=state.attempts, failed_at=write_time(site.clock.now()))
        )

    def _why_not_repeat(self, item: Item, state: KeyState) -> Failure | None:
        if not item.was_edited:
            return count_cut_off(self.site, item, self._who)
        now = write_time(self.site.clock.now())
        return Failure(
            "its worker stopped after its handler had changed the file", attempts=state.attempts, failed_at=now
        )

    def _drop(self, item: Item) -> str:
        """The run note of a worker that had lost its bundle before it wrote that."""
        without_run_note(self.site, item)
        return ""

    @staticmethod
    def _must_void(item: Item, state: KeyState) -> bool:
        # A bundle with no key leaves its record behind when it goes back, so win the start against a waking owner.
        return started_here(item, state) or (not item.manifest.idempotency_key and not state.history)

    def decide(self, item: Item, state: KeyState, choice: Choice | None) -> KeyState:
        if choice is None:
            raise Changed.at(item.path, "is in doubt")
        if not item.key:
            return state
        start = state.unfinished
        if start and item.stage is Stage.PROCESSING and not started_here(item, state) and self._is_held(start):
            if choice is Choice.RERUN:
                return state  # it waits in `incoming/` until that other start is settled
            raise Changed(f"The key of {item.path} was started from {start.claim}; settle that bundle first.")
        return self.record(item, state, Event.DONE if choice is Choice.DONE else Event.REOPENED)

    def _is_held(self, start: Record) -> bool:
        """False once the bundle that was started has left its claim, as it does by way of quarantine."""
        run = run_of(start.claim)
        return not run or self.site.disk.stat(start.claim) is not None

    def record(self, item: Item, state: KeyState, event: Event, note: str = "") -> KeyState:
        start = state.unfinished
        digest = (start.hash if start else None) or item.manifest.hash
        now = write_time(self.site.clock.now())
        record = Record(event, item.key or "", now, self._who, item.path, digest, note or self._reason)
        if not ledger_of(self.site).append(state, record):
            last = ledger_of(self.site).state(record.key).last
            winner = f": {last.who or 'someone'} recorded '{last.event}'" if last else ""
            raise Changed(f"The ledger has a newer record of {item.path}{winner}.")
        require_unmoved(self.site)
        return state.after(record)

    def _rejoin(self, item: Item) -> str:
        whole = item if item.stage is Stage.QUARANTINE else travelling(item)
        if item.stage is Stage.INCOMING:
            enter(self.site, whole, item.folder)
        else:
            put_away(self.site, whole, item.folder)
        return item.path
