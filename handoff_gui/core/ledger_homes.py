"""Where a site's keys are: in the folder, until a numbered record in `ledger/homes/` says otherwise.

The settings only say where they should be. So a changed `url` never opens an empty ledger by itself.
"""

from msgspec import Struct

from .errors import BadInput, Changed, Missing, NameTaken, Unreadable
from .folder_ledger import FolderLedger
from .ledger import Ledger
from .ledger_url import SQLITE, require_ledger_url
from .records import decode, encode
from .retry import keep_trying
from .site import Site


class Home(Struct, frozen=True, rename="camel", omit_defaults=True):
    url: str = ""
    site_id: str = ""
    """Tells this site's keys from those of others in the same database."""
    host: str = ""
    """The one machine that can open it, for SQLite."""
    moving: bool = False
    """The keys are being copied here, and the home before still holds them."""

    def __post_init__(self) -> None:
        require_ledger_url(self.url)

    def __str__(self) -> str:
        return self.url or "the ledger folder"


class Homes(Struct, frozen=True):
    records: tuple[Home, ...] = ()

    @property
    def current(self) -> Home:
        return next((home for home in reversed(self.records) if not home.moving), Home())

    @property
    def is_moving(self) -> bool:
        return bool(self.records) and self.records[-1].moving

    def is_settled_at(self, url: str) -> bool:
        return self.current.url == url and not self.is_moving


def _path(site: Site, number: int) -> str:
    return f"{site.folder('ledger')}/homes/{number}.json"


def read_homes(site: Site) -> Homes:
    def read() -> Home:
        data = site.disk.read(path := _path(site, len(records) + 1))
        if not (home := decode(data, Home)):
            raise Unreadable(path)
        return home

    records: list[Home] = []
    while True:
        try:
            records.append(keep_trying(read, Unreadable, min(site.disk.in_use_seconds, 1)))  # it may be being written
        except Unreadable:
            records.append(Home(moving=True))  # its writer died, so the move has not ended
        except Missing:
            return Homes(tuple(records))


def add_home(site: Site, seen: Homes, home: Home) -> Homes:
    try:
        site.disk.create(_path(site, len(seen.records) + 1), encode(home), durable=True, parents=True)
    except NameTaken:
        raise Changed(f"Someone else is changing the ledger of {site.root}.") from None
    return Homes((*seen.records, home))


def open_home(site: Site, home: Home) -> Ledger:
    if not home.url:
        return FolderLedger(site)
    from .sql_ledger import SqlLedger  # most sites use no database, and need not load one

    if home.url.startswith(SQLITE):
        from .database_sqlite import Sqlite

        if home.host.lower() != site.identity.host.lower():
            raise BadInput(
                f"The ledger {home} is on {home.host}, and SQLite serves one machine. PostgreSQL serves many."
            )
        return SqlLedger(site, Sqlite(home.url, site.root), home.site_id)
    try:
        from .database_postgres import Postgres
    except ImportError:
        raise BadInput(f"The ledger {home} needs psycopg: install handoff-gui with its `postgres` extra.") from None
    return SqlLedger(site, Postgres(home.url), home.site_id)


def follow_home(site: Site) -> Homes:
    """Look where the keys are now, and point `site.ledger` there."""
    homes = read_homes(site)
    if not site.opened_ledger or site.opened_ledger[0] != homes.current:
        site.opened_ledger = None
        site.opened_ledger = homes.current, open_home(site, homes.current)
    return homes


def require_unmoved(site: Site) -> None:
    """Comes after a write: a move that begins later copies that write, and one that began earlier is seen here."""
    used, homes = site.opened_ledger, read_homes(site)
    if homes.is_moving or (used and used[0] != homes.current):
        raise Changed(f"The ledger of {site.root} is being moved. Try again once `handoff migrate` has ended.")
