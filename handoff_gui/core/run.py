"""One run of a worker: a folder under `processing/` that is made once, and the lease inside it."""

import threading
from contextlib import suppress

from .conventions import RETIRED_LEASE, WORKER_LEASE
from .entry import join
from .environment import unique_token
from .errors import LeaseLost, Missing, NameTaken
from .fence import close_run
from .lease import lease_content
from .shelf import Shelf
from .site import Site, Stage


class Run:
    def __init__(self, site: Site, name: str, term: float) -> None:
        self.site = site
        self.name = name
        self.term = term
        self.folder = f"{site.folder(Stage.PROCESSING)}/{name}.run-{unique_token()}"
        self.lease_path = join(self.folder, WORKER_LEASE)
        self.shelf = Shelf(site, self.folder, reserved=(WORKER_LEASE, RETIRED_LEASE))
        self.lost = threading.Event()
        self._acquired = site.clock.now()
        self._renewed = (self._acquired, site.clock.monotonic())

    def __str__(self) -> str:
        return f"{self.name} on {self.site.identity.host}"

    def _content(self) -> bytes:
        return lease_content(self.name, self.site.identity, self._acquired, self.site.clock.now(), self.term)

    def open(self) -> None:
        self.site.disk.make_folders(self.folder)
        try:
            self.site.disk.create(self.lease_path, self._content())
        except Missing:  # we stalled, and a peer removed the empty folder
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

    def close(self) -> None:
        """Whatever is still in the folder is left under a retired lease, where it shows at once."""
        with suppress(Missing, NameTaken):  # someone else has retired it
            self.site.disk.move(self.lease_path, join(self.folder, RETIRED_LEASE))
        close_run(self.site, self.folder)
