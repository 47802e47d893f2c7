"""The worker: claims what is ready, on one thread or several, until it is stopped or has drained the site."""

import logging
import signal
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace

from .claim import HalfClaimed, claim, list_ready
from .entering import enter, home_of
from .entry import Entry
from .errors import (
    BadInput,
    Denied,
    HandoffError,
    InUse,
    LeaseLost,
    LedgerDown,
    Missing,
    NameTaken,
    StorageError,
    Unreadable,
)
from .grouping import Group
from .heartbeat import DEFAULT_TERM, Heartbeat, require_term
from .item import Item
from .migration import require_carried_over
from .names import require_portable
from .processing import Handler, Outcome, Processor
from .run import Run
from .site import Location, Site
from .takeover import Takeover

if TYPE_CHECKING:
    from .sql_ledger import SqlLedger

log = logging.getLogger("handoff")

MAX_JOBS = 256
_SHORTEST_POLL, _LONGEST_POLL, _LONGEST_SWEEP = 0.05, 1.0, 15.0


class Worker:
    def __init__(
        self,
        site: Site | Location,
        handler: Handler,
        *,
        name: str = "worker",
        drain: bool = False,
        jobs: int = 1,
        lease: float = DEFAULT_TERM,
        safe_to_repeat: bool = False,
        transactional: bool = False,
        abort_handlers: Callable[[], None] | None = None,
    ) -> None:
        require_portable(name, "A worker")
        require_term(lease)
        if iscoroutinefunction(handler) or isgeneratorfunction(handler) or isasyncgenfunction(handler):
            raise BadInput("A handler must do its work when it is called: it cannot be `async` or a generator.")
        if not 1 <= jobs <= MAX_JOBS:
            raise BadInput(f"A worker runs between 1 and {MAX_JOBS} jobs at once, not {jobs}.")
        if name.startswith((".", "~$")):
            raise BadInput(f"A worker cannot be named {name!r}: its folder would be taken for a temp file.")
        self.outcomes: Counter[Outcome] = Counter()
        self.obstacles: dict[str, HandoffError] = {}
        """Why a ready bundle could not be claimed, by its path."""
        self._site = Site.of(site).waiting_out(self._wait_out)
        self._settings = handler, name, lease, safe_to_repeat, transactional
        self._drain, self._jobs, self._abort_handlers = drain, jobs, abort_handlers or (lambda: None)
        self._stopping = self._drained = False
        self._open = False
        self._turn = threading.Condition()
        self._queue: deque[Group] = deque()
        self._busy: set[str] = set()
        self._moved_on = True
        self._poll = _SHORTEST_POLL
        self._next_sweep = self._next_poll = 0.0
        self._last_complaint = -60.0
        self._to_give_back: list[Item] = []
        self._waiting_keys: dict[str, tuple[Entry, str]] = {}
        self._errors: list[BaseException] = []

    def stop(self) -> None:
        """Finish the bundles in hand and claim no more. Safe from any thread, and from a signal handler."""
        self._stopping = True

    def run(self) -> Counter[Outcome]:
        with self._stopping_on_signals(), self._holding_a_run():
            helpers = [threading.Thread(target=self._work, daemon=True) for _ in range(self._jobs - 1)]
            for helper in helpers:
                helper.start()
            self._work()
            for helper in helpers:
                while helper.is_alive() and not any(isinstance(error, KeyboardInterrupt) for error in self._errors):
                    helper.join(0.2)  # in steps, because Windows delivers no Ctrl+C during a wait
            if self._errors:
                raise self._errors[0]
            self._tidy()
            self._run.check()
        return self.outcomes

    @contextmanager
    def _holding_a_run(self) -> Iterator[None]:
        handler, name, lease, safe_to_repeat, transactional = self._settings
        site = self._site
        site.require_site()
        if transactional and not site.settings.ledger.url:
            raise BadInput(f"A transactional worker needs a database: set `url` under `[ledger]` for {site.root}.")
        require_carried_over(site)
        self._run = Run(site, name, lease)
        self._takeover = Takeover(self._run)
        self._run.open()
        self._open = True
        heartbeat = Heartbeat(self._run.renew, lease, self._give_up)
        try:
            require_carried_over(site)
            transacting = cast("SqlLedger", site.ledger) if transactional else None
            self._processor = Processor(self._run, handler, safe_to_repeat, transacting)
            yield
        finally:
            self._open, self._stopping = False, True
            self._abort_handlers()
            heartbeat.stop()
            with suppress(StorageError):  # the lease then lapses, and a peer tidies up
                self._run.close()

    @contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        def on_signal(*_: object) -> None:
            if self._stopping:
                raise KeyboardInterrupt
            self.stop()
            log.warning("Stopping after the bundles in hand. Ctrl+C again stops now, and leaves them in doubt.")

        names = ("SIGINT", "SIGTERM", "SIGBREAK") if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, on_signal) for name in names if (number := getattr(signal, name, 0))}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _wait_out(self, error: StorageError) -> bool:
        is_down = isinstance(error, LedgerDown)
        if self._stopping or not (self._open or is_down):
            return False
        if time.monotonic() - self._last_complaint > 60:
            self._last_complaint = time.monotonic()
            log.warning("%s Waiting for it to recover.", error)
        if not is_down:
            self._takeover.disturbed()
        time.sleep(min(self._settings[2] / 10, 1.0))
        return True

    def _give_up(self, error: BaseException) -> None:
        self._errors.append(error)
        self._stopping = True
        if isinstance(error, LeaseLost | KeyboardInterrupt):
            self._abort_handlers()

    def _work(self) -> None:
        try:
            while waiting := self._next():
                assert waiting.payload
                moved_on = self._take(waiting, waiting.payload.path)
                with self._turn:
                    self._busy.remove(waiting.payload.path)
                    self._moved_on = self._moved_on or moved_on
                    self._turn.notify_all()
        except BaseException as error:
            self._give_up(error)

    def _next(self) -> Group | None:
        with self._turn:
            while not (self._stopping or self._drained):
                if self._site.clock.monotonic() >= self._next_sweep:
                    self._moved_on = bool(self._takeover.sweep()) or self._moved_on
                    self._next_sweep = self._site.clock.monotonic() + min(self._run.term / 3, _LONGEST_SWEEP)
                if self._queue:
                    waiting = self._queue.popleft()
                    assert waiting.payload
                    self._busy.add(waiting.payload.path)
                    return waiting
                if self._moved_on:
                    self._poll = _SHORTEST_POLL
                elif self._drain and not self._busy:
                    self._drained = True
                    self._turn.notify_all()
                    break
                elif (pause := self._next_poll - time.monotonic()) > 0:
                    self._turn.wait(min(pause, _LONGEST_POLL))
                    continue
                self._refill()
        return None

    def _refill(self) -> None:
        self._moved_on = False
        self._tidy()
        started = time.monotonic()
        ready = {waiting.payload.path: waiting for waiting in list_ready(self._site) if waiting.payload}
        self._waiting_keys = {path: known for path, known in self._waiting_keys.items() if path in ready}
        self.obstacles = {path: error for path, error in self.obstacles.items() if path in ready}
        self._queue.extend(waiting for path, waiting in ready.items() if path not in self._busy)
        self._next_poll = time.monotonic() + max(self._poll, 5 * (time.monotonic() - started))
        self._poll = min(self._poll * 2, _LONGEST_POLL)

    def _tidy(self) -> None:
        self._processor.finish_held_open()
        for _ in range(len(self._to_give_back)):
            self._give_back(self._to_give_back.pop(0))

    def _take(self, waiting: Group, path: str) -> bool:
        """Returns whether the site moved on, so that it is worth looking again at once."""
        last_part = waiting.marker or waiting.payload
        seen, key = self._waiting_keys.get(path, (None, ""))
        if seen and seen.is_same(last_part) and self._processor.must_wait(self._site.ledger.state(key)):
            return False
        self._run.check()
        try:
            item = claim(self._run, waiting)
        except HalfClaimed as half:
            self._give_back(half.item)
            self._note_obstacle(path, half.__cause__)
            return False
        except (InUse, Denied, Unreadable) as error:
            self._note_obstacle(path, error)
            return False
        if not item:
            return False
        try:
            outcome = self._processor.process(item)
        except (Missing, InUse) as error:
            self._give_back(item)
            self._note_obstacle(path, error)
            return False
        if outcome is Outcome.WAITING:
            self._give_back(item)
            if last_part and item.manifest.idempotency_key:
                self._waiting_keys[path] = last_part, item.manifest.idempotency_key
            if not seen:
                log.info("waiting    %s: its key is in flight or in doubt", item.name)
            return not seen
        with self._turn:
            self.outcomes[outcome] += 1
        return True

    def _note_obstacle(self, path: str, error: BaseException | None) -> None:
        if isinstance(error, InUse | Denied | Unreadable):
            if path not in self.obstacles:
                log.warning("%s", error)
            self.obstacles[path] = error

    def _give_back(self, item: Item) -> None:
        self._run.renew()  # once fenced, the bundle is the reclaimer's to move
        try:
            enter(self._site, item, home_of(self._site, item), checked=False)
        except (NameTaken, InUse):
            self._to_give_back.append(item)
        except Missing:
            if left := tuple(part for part in item.parts[1:] if self._site.disk.stat(part.path)):
                self._give_back(replace(item, payload=None, marker=None, companions=left))


def work(
    site: Site | Location,
    handler: Handler,
    *,
    name: str = "worker",
    drain: bool = False,
    jobs: int = 1,
    lease: float = DEFAULT_TERM,
    safe_to_repeat: bool = False,
    transactional: bool = False,
) -> Counter[Outcome]:
    """Call `handler` for each ready bundle until Ctrl+C, or with `drain` until nothing is ready.

    A handler that returns has its bundle archived, and one that raises has it moved to `error/`.
    With `transactional`, what it writes through `job.transaction` commits with its key or not at all.
    Raises `LeaseLost` if the worker was reclaimed.
    """
    return Worker(
        site,
        handler,
        name=name,
        drain=drain,
        jobs=jobs,
        lease=lease,
        safe_to_repeat=safe_to_repeat,
        transactional=transactional,
    ).run()
