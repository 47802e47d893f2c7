"""The handoff protocol, for senders, workers and jobs. See docs/library.md."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .approving import approve
    from .errors import (
        BadInput,
        HandlerFailed,
        HandoffError,
        LeaseHeld,
        LeaseLost,
        NameTaken,
        StorageError,
        TryLater,
    )
    from .handlers import Job
    from .manifest import Manifest
    from .migration import migrate
    from .named_lease import NamedLease, lock
    from .processing import Outcome
    from .sending import publish, publishing
    from .site import Site, create_site
    from .worker import Worker, work

__all__ = [
    "BadInput",
    "HandlerFailed",
    "HandoffError",
    "Job",
    "LeaseHeld",
    "LeaseLost",
    "Manifest",
    "NameTaken",
    "NamedLease",
    "Outcome",
    "Site",
    "StorageError",
    "TryLater",
    "Worker",
    "approve",
    "create_site",
    "lock",
    "migrate",
    "publish",
    "publishing",
    "work",
]

_MODULES = (
    "errors",
    "site",
    "manifest",
    "sending",
    "named_lease",
    "migration",
    "handlers",
    "processing",
    "worker",
    "approving",
)


def __getattr__(name: str) -> object:
    """Loaded on first use, so that looking at a site does not pay for the code of senders and workers."""
    for module in _MODULES if name in __all__ else ():
        if found := getattr(import_module(f".{module}", __name__), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
