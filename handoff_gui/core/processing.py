"""Take one claimed bundle through verification, the ledger and its handler, to its last stage."""

import logging
import threading
import traceback
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from .errors import Cancelled, Denied, HandlerFailed, InUse, LeaseLost, Missing, Unreadable
from .excerpts import EXCERPT
from .fence import current_lease
from .finishing import Finisher, conflict
from .item import Failure, Fault, Item, run_of
from .ledger import NEW, Event, KeyState, Record
from .manifest import Manifest
from .records import write_time
from .run import Run
from .verify import Verdict, verify

if TYPE_CHECKING:
    from .sql_ledger import SqlLedger

log = logging.getLogger("handoff")

_WINDOWS_PATH_LIMIT = 248


@dataclass(frozen=True)
class Job:
    """What a handler is given."""

    path: Path
    name: str
    key: str | None
    manifest: Manifest
    attempt: int
    lease_lost: threading.Event
    """Set once the worker has been reclaimed. A long handler should look at it, and stop."""
    transaction: Any = None
    """For a transactional worker, the ledger's connection. What is written through it commits with the key."""


Handler = Callable[[Job], object]


class Outcome(StrEnum):
    DONE = "done"
    DUPLICATE = "duplicate"
    FAILED = "failed"
    WAITING = "waiting"
    """Its key is in flight or in doubt, so it goes back."""


class Processor:
    def __init__(self, run: Run, handler: Handler, safe_to_repeat: bool, transacting: "SqlLedger | None") -> None:
        self.run = run
        self.site = run.site
        self._handler = handler
        self._safe_to_repeat = safe_to_repeat or transacting is not None
        self._transacting = transacting
        self._finisher = Finisher(run.site, checked=False)
        self._held_open: list[tuple[Item, Callable[[Item], str]]] = []

    def process(self, item: Item) -> Outcome:
        """Raises `Missing` or `InUse` only before anything has been recorded."""
        try:
            verdict = verify(self.site, item)
        except (Denied, Unreadable) as error:
            verdict = Verdict(Fault("failed", str(error)))
        if verdict.fault:
            return self._fail(item, Failure(verdict.fault.evidence, code=verdict.fault.code))
        key = item.manifest.idempotency_key
        state = self.site.ledger.state(key) if key else NEW
        if state.done:
            return self._skip(item, state.done, verdict.hash)
        if self.must_wait(state):
            return Outcome.WAITING
        start = self._record(Event.STARTED, item, verdict.hash, safe_to_repeat=self._safe_to_repeat)
        if not self.site.ledger.append(state, start):
            return Outcome.WAITING
        return self._run(item, state.after(start), verdict.hash)

    def must_wait(self, state: KeyState) -> bool:
        if not (start := state.unfinished):
            return False
        run = run_of(start.claim)
        return not (start.safe_to_repeat and run) or current_lease(self.site, run) is not None

    def _record(self, event: Event, item: Item, digest: str | None, **details: object) -> Record:
        record = Record(event, item.key or "", write_time(self.site.clock.now()), str(self.run), item.path, digest)
        return replace(record, **details)

    def _skip(self, item: Item, done: Record, digest: str | None) -> Outcome:
        if failure := conflict(self.site, done, digest):
            return self._fail(item, failure)
        self._finish(item, self._finisher.archive)
        log.info("duplicate  %s (%s)", item.name, "same content" if done.hash else "content not compared")
        return Outcome.DUPLICATE

    def _run(self, item: Item, state: KeyState, digest: str | None) -> Outcome:
        ledger = self.site.ledger
        try:
            self.run.check()
        except LeaseLost:
            ledger.append(state, self._record(Event.REOPENED, item, digest, note="its handler never ran"))
            raise
        try:
            done = self._handle(item, state, digest)
        except HandlerFailed as error:
            failure = Failure(str(error)[:1000], error.output[-EXCERPT:], state.attempts)
            # A handler also fails when its bundle is taken from under it, and that must stay in doubt.
            self.run.renew()
            self._end(state, self._record(Event.FAILED, item, digest, note=failure.cause, output=failure.output))
            return self._fail(item, failure)
        if item.manifest.idempotency_key:
            ledger.announce(done)
        self._finish(item, self._finisher.archive)
        log.info("done       %s", item.name)
        return Outcome.DONE

    def _handle(self, item: Item, state: KeyState, digest: str | None) -> Record:
        """Returns the record that says "done", once the ledger has it."""

        def work(transaction: Any = None) -> Record:
            self._call_handler(item, state.attempts, transaction)
            return self._record(Event.DONE, item, digest)

        if not self._transacting:
            self._end(state, done := work())
            return done
        if not (committed := self._transacting.transact(state, item.key or "", work)):
            raise self.run.lose()  # only someone who reclaimed this run decides in its place
        return committed

    def _end(self, state: KeyState, outcome: Record) -> None:
        ledger = self.site.ledger
        if ledger.append(state, outcome):
            return
        self.run.renew()
        # Not fenced, so an empty record in its place is our own: made by a create that reported failure.
        now = ledger.state(outcome.key)
        if not (now == state.after(Record(Event.CUT_OFF)) and ledger.append(now, outcome)):
            raise self.run.lose()  # only someone who reclaimed this run decides in its place

    def _call_handler(self, item: Item, attempt: int, transaction: Any) -> None:
        disk, manifest = self.site.disk, item.manifest
        location = disk.display(item.path)
        path = Path(location if len(location) < _WINDOWS_PATH_LIMIT else disk.locate(item.path))
        try:
            job = Job(path, item.name, manifest.idempotency_key, manifest, attempt, self.run.lost, transaction)
            if isinstance(unrun := self._handler(job), Coroutine | Generator | AsyncGenerator):
                if not isinstance(unrun, AsyncGenerator):
                    unrun.close()
                raise HandlerFailed("its handler returned a coroutine or a generator, which nothing runs")
        except HandlerFailed:
            raise
        except Cancelled:
            self.run.check()
            raise
        except (Exception, SystemExit) as error:
            if not isinstance(error, SystemExit) or error.code:
                cause = traceback.format_exception_only(error)[0].strip().partition("\n")[0]
                raise HandlerFailed(cause, traceback.format_exc()) from error

    def _fail(self, item: Item, failure: Failure) -> Outcome:
        now = write_time(self.site.clock.now())
        failure = replace(failure, worker=self.run.name, host=self.site.identity.host, failed_at=now)
        self._finish(item, lambda item: self._finisher.fail(item, failure))
        log.warning("failed     %s: %s", item.name, failure.cause)
        return Outcome.FAILED

    def _finish(self, item: Item, move: Callable[[Item], str]) -> None:
        self.run.check()
        try:
            try:
                move(item)
            except Missing:
                self.run.renew()
                # The handler took the payload away itself, or an earlier try moved it. The rest still follows.
                if left := tuple(part for part in item.parts if self.site.disk.stat(part.path)):
                    move(replace(item, payload=None, marker=None, companions=left))
        except InUse as error:
            log.warning("%s It will be moved later.", error)
            self._held_open.append((item, move))

    def finish_held_open(self) -> None:
        for _ in range(len(self._held_open)):
            self._finish(*self._held_open.pop(0))
