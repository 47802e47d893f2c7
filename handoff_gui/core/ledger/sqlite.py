"""What is particular to a ledger in SQLite."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from handoff_gui.core.errors import BadInput, LedgerDown, StorageError
from handoff_gui.core.files.disk_reader import is_remote, real_path
from handoff_gui.core.site.ledger_url import SQLITE

from .sql import Connection, Database, first_line

_BUSY_SECONDS = 5.0


class Sqlite(Database):
    error = sqlite3.Error
    placeholder = "?"
    find_table = "SELECT 1 FROM sqlite_master WHERE name = ?"

    def __init__(self, url: str, site_root: str) -> None:
        named = url.removeprefix(SQLITE)
        path = os.path.join(site_root, named)
        # Windows signs in to a server merely to resolve a path on it.
        is_far = sys.platform == "win32" and is_remote(os.path.abspath(path))
        self._path = Path(os.path.abspath(path) if is_far else real_path(path))
        self.name = f"The ledger {self._path}"
        self.is_in_site = not Path(named).anchor and self._path.is_relative_to(real_path(site_root))

    def exists(self) -> bool:
        return not is_remote(str(self._path)) and os.path.isfile(self._path)

    def connect(self, create: bool) -> Connection:
        if is_remote(str(self._path)):
            raise BadInput(
                f"{self.name} is on a network path, where SQLite's locks fail and it can be corrupted. "
                "Use a local disk, or PostgreSQL."
            )
        if create and not self._path.parent.is_dir():
            raise BadInput(
                f"{self.name} cannot be made: its folder does not exist. "
                f"What follows {SQLITE} is a whole path, or one inside the site."
            )
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode={'rwc' if create else 'rw'}",
            timeout=_BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        try:
            if create:
                connection.execute("PRAGMA journal_mode = WAL")  # so that looking never blocks a worker
        except BaseException:
            connection.close()
            raise
        return connection

    def explain(self, error: Exception) -> StorageError:
        busy = getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
        return (LedgerDown if busy else StorageError)(f"{self.name} cannot be used: {first_line(error)}.")

    @contextmanager
    def transaction(self, connection: Connection, label: str) -> Iterator[None]:
        connection.execute("BEGIN IMMEDIATE")
        with connection:
            yield

    @contextmanager
    def lent(self, connection: Connection) -> Iterator[None]:
        # `commit`, `with connection` and `executescript` would each commit the handler's writes without its key.
        connection.set_authorizer(lambda action, *_: int(action == sqlite3.SQLITE_TRANSACTION) * sqlite3.SQLITE_DENY)
        try:
            yield
        finally:
            connection.set_authorizer(None)
            connection.row_factory = None

    def end_transaction(self, connection: Connection, label: str) -> None:
        """Only the end of its process can do that."""
