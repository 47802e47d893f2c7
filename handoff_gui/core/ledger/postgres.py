"""What is particular to a ledger in PostgreSQL. libpq finds the password, so it never passes through our code."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg
from psycopg.conninfo import make_conninfo
from psycopg.rows import tuple_row

from handoff_gui.core.errors import Denied, InUse, LedgerDown, StorageError

from .postgres_address import Address
from .sql import Connection, Database, first_line

# Both ends notice a vanished machine within a minute, where the systems' defaults take two hours.
_DEFAULTS = {"connect_timeout": 5, "keepalives_idle": 20, "keepalives_interval": 10, "tcp_user_timeout": 60_000}
_SESSION = "SET lock_timeout = '5s'; SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 10"
_SCHEMA_LOCK = int.from_bytes(b"handoff")


class Postgres(Database):
    error = psycopg.Error
    placeholder = "%s"
    find_table = "SELECT 1 WHERE to_regclass(?) IS NOT NULL"

    def __init__(self, url: str) -> None:
        self.name = f"The ledger {url}"
        options: dict[str, str | int] = {**_DEFAULTS, **Address(url).options}
        self._address = make_conninfo("", **options)

    def connect(self, create: bool) -> Connection:
        try:
            connection = psycopg.connect(self._address, autocommit=True)
        except psycopg.errors.ConnectionTimeout:
            raise
        except psycopg.OperationalError:
            if psycopg.pq.PGconn.ping(self._address.encode()) != psycopg.pq.Ping.OK:
                raise
            try:  # it is up, or has just come up
                connection = psycopg.connect(self._address, autocommit=True)
            except psycopg.OperationalError as error:
                raise Denied(f"{self.name} refuses the connection: {_cause(error)}.") from None
        try:
            connection.execute(_SESSION)
        except BaseException:
            connection.close()
            raise
        return connection

    def explain(self, error: Exception) -> StorageError | InUse:
        if isinstance(error, psycopg.errors.LockNotAvailable):
            return InUse(f"{self.name} has that key locked by an open transaction.")
        if isinstance(error, psycopg.OperationalError | psycopg.InterfaceError):
            return LedgerDown(f"{self.name} does not answer: {_cause(error)}.")
        return StorageError(f"{self.name} cannot be used: {first_line(error)}.")

    @contextmanager
    def transaction(self, connection: Connection, label: str) -> Iterator[None]:
        with connection.transaction():
            sql = "SELECT set_config('application_name', %s, true), set_config('lock_timeout', NULL, true)"
            connection.execute(sql, [label])
            if label == "schema":  # two who create one table at once would otherwise collide
                connection.execute("SELECT pg_advisory_xact_lock(%s)", [_SCHEMA_LOCK])
            yield

    @contextmanager
    def lent(self, connection: Connection) -> Iterator[None]:
        try:
            yield
        finally:
            connection.row_factory = tuple_row

    def end_transaction(self, connection: Connection, label: str) -> None:
        with suppress(psycopg.errors.InsufficientPrivilege):  # another role's
            sql = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = %s"
            connection.execute(sql, [label])


def _cause(error: Exception) -> str:
    return " ".join(first_line(error).rpartition("failed: ")[2].split())
