"""A bundle, whole or not, or a temp file: one row of a stage."""

from msgspec import Struct

from .conventions import RESERVATION, RUN_FOLDER
from .entry import Entry, Kind
from .manifest import PLAIN, Manifest
from .site import Stage


class Fault(Struct, frozen=True, gc=False):
    code: str
    evidence: str
    """A clause that can follow the item's name and a colon."""


class Failure(Struct, frozen=True, rename="camel", omit_defaults=True):
    """Why a bundle is in `error/`."""

    cause: str
    output: str = ""
    attempts: int = 0
    code: str = "failed"
    worker: str = ""
    host: str = ""
    failed_at: str = ""


class SetAside(Struct, frozen=True, rename="camel"):
    """Why an item is in `quarantine/`, and where it came from."""

    origin: str
    who: str
    at: str
    reason: str
    had_payload: bool


class Item(Struct, frozen=True, gc=False):
    stage: Stage
    path: str
    """Where the payload is, or would be."""
    folder: str
    name: str
    payload: Entry | None
    marker: Entry | None
    companions: tuple[Entry, ...] = ()
    temp: bool = False
    size: int = 0
    touched: float = 0.0
    """The last time that any part was written or moved."""
    manifest: Manifest = PLAIN
    fault: Fault | None = None
    failure: Failure | None = None
    set_aside: SetAside | None = None

    @property
    def is_folder(self) -> bool:
        return self.payload is not None and self.payload.kind is Kind.FOLDER

    @property
    def is_reservation(self) -> bool:
        return self.temp and self.name.endswith(RESERVATION)

    @property
    def outer_marker(self) -> Entry | None:
        """The marker, unless it is inside a folder and moves with it."""
        return self.marker if self.marker and self.marker.folder != self.path else None

    @property
    def parts(self) -> list[Entry]:
        """In the order in which they move: rivals contend for the payload, and the marker declares the rest."""
        return [part for part in (self.payload, *self.companions, self.outer_marker) if part]

    @property
    def run(self) -> str | None:
        """The folder of the worker of ours that holds this item."""
        return run_of(self.path) if self.stage is Stage.PROCESSING else None

    @property
    def key(self) -> str | None:
        """The key in the ledger. With none in the manifest, our claim's path serves: it is never used twice."""
        return self.manifest.idempotency_key or (f"claim:{self.path.partition('/')[2]}" if self.run else None)


def run_of(path: str) -> str | None:
    parts = path.split("/", 2)
    return f"{parts[0]}/{parts[1]}" if len(parts) == 3 and RUN_FOLDER.fullmatch(parts[1]) else None
