"""One run of a worker: a folder under `processing/` that is made once, and the lease inside it."""

import threading
import time
from contextlib import suppress
from functools import partial
from itertools import count
from typing import NamedTuple

from handoff_gui.core.bundles.unique_folders import UniqueFolder
from handoff_gui.core.errors import BadInput, LeaseLost, Missing, NameTaken
from handoff_gui.core.files.entry import join
from handoff_gui.core.site.conventions import RETIRED_LEASE, WORKER_LEASE
from handoff_gui.core.site.paths import Stage, new_run_name
from handoff_gui.core.site.site import Site

from .fence import close_run
from .lease import lease_content

_ROOM_FOR_A_STALL = 500  # a lease keeps one length, so that it can be renewed on a full disk


class _Stall(NamedTuple):
    why: str
    since: float
    until: float


class Run:
    def __init__(self, site: Site, name: str, term: float) -> None:
        site.require_confirmed()
        if elsewhere := site.layout.other_volumes or list(site.layout.unreadable):
            raise BadInput(
                f"A stage of {site.root} is outside it or on another volume: {site.disk.display(elsewhere[0])}. "
                "Workers only rename, so they need all stages on one."
            )
        self.site = site
        self.name = name
        self.term = term
        self.folder = join(site.folder(Stage.PROCESSING), new_run_name(name))
        self.lease_path = join(self.folder, WORKER_LEASE)
        self._batches = count(2)
        self.places = UniqueFolder(site, self.folder, (WORKER_LEASE, RETIRED_LEASE), self._batches)
        self._all_places = [self.places]
        self._stall: _Stall | None = None
        self._server_clock = (0.0, float("-inf"))
        self.lost = threading.Event()
        self._acquired = site.clock.now()
        self._renewed = (self._acquired, site.clock.monotonic())

    def __str__(self) -> str:
        return f"{self.name} on {self.site.identity.host}"

    def places_for_a_job(self) -> UniqueFolder:
        """For one of several jobs at once, so that no two handlers share a folder."""
        self._all_places.append(places := UniqueFolder(self.site, self.folder, numbers=self._batches))
        places.start_batch()
        return places

    def leave(self, folder: str) -> None:
        """A bundle stays behind in this folder, so no other may come there."""
        for places in self._all_places:
            places.leave(folder)

    def report_stall(self, why: str, lasting: float, since: float | None = None) -> bool:
        """The lease says so from its next renewal, for `lasting` seconds. Returns whether the stall is new."""
        now, known = time.monotonic(), self._stall
        goes_on = known is not None and now < known.until
        self._stall = _Stall(why, since or (known.since if known and goes_on else now), now + lasting)
        return not goes_on

    def end_stall(self) -> bool:
        known, self._stall = self._stall, None
        return known is not None

    def _content(self) -> bytes:
        site, stall, now = self.site, self._stall, time.monotonic()
        content = partial(lease_content, self.name, site.identity, self._acquired, site.clock.now(), self.term)
        plain = content()
        length = len(plain) + _ROOM_FOR_A_STALL
        why = stall.why[:_ROOM_FOR_A_STALL] if stall and now < stall.until else ""
        while stall and why:
            if len(full := content(handoffStalled=why, handoffStalledSeconds=int(now - stall.since))) <= length:
                return full.ljust(length)
            why = why[:-20]
        return plain.ljust(length)

    def open(self) -> None:
        for _ in range(3):
            self.site.disk.make_folders(self.folder)
            with suppress(Missing):  # a peer or a clean-up removed the empty folder
                self.site.disk.create(self.lease_path, self._content())
                return
        self.renew()

    def renew(self) -> None:
        """Asks the server. The file is never created again, so a retired lease stays retired."""
        started = (self.site.clock.now(), self.site.clock.monotonic())
        for _ in range(2):  # one failed look means nothing
            with suppress(Missing):
                if not self.lost.is_set():
                    self.site.disk.rewrite(self.lease_path, self._content())
                    self._renewed = started
                    return
        raise self.lose()

    def lose(self) -> LeaseLost:
        self.lost.set()
        return LeaseLost(f"{self.name} lost its lease, {self.site.disk.display(self.lease_path)}, and has stopped.")

    def check(self) -> None:
        """Raise `LeaseLost` if the run is known or can cheaply be seen to be fenced."""
        clock = self.site.clock
        overdue = max(clock.now() - self._renewed[0], clock.monotonic() - self._renewed[1]) >= self.term
        if overdue or self.lost.is_set() or not self.site.disk.stat(self.lease_path):
            self.renew()

    def server_time(self) -> float:
        self.renew()
        try:
            return self.site.disk.read_entry(self.lease_path)[1].modified
        except Missing:
            raise self.lose() from None

    def server_now(self) -> float:
        """The server's clock, which it asks once a minute."""
        now = time.monotonic()
        if now - self._server_clock[1] > 60:
            self._server_clock = self.server_time(), time.monotonic()
        return self._server_clock[0] + now - self._server_clock[1]

    def close(self) -> None:
        """Whatever is still in the folder is left under a retired lease, where it shows at once."""
        with suppress(Missing, NameTaken):  # someone else has retired it
            self.site.disk.move(self.lease_path, join(self.folder, RETIRED_LEASE))
        close_run(self.site, self.folder)
