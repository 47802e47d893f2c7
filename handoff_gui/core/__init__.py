"""The handoff protocol, for senders, workers and jobs. See docs/library.md."""

from .errors import (
    BadInput,
    HandlerFailed,
    HandoffError,
    LeaseHeld,
    LeaseLost,
    NameTaken,
    StorageError,
)
from .manifest import Manifest
from .migration import migrate
from .named_lease import NamedLease, lock
from .processing import Job, Outcome
from .sending import publish, publishing
from .site import Site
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
    "Worker",
    "lock",
    "migrate",
    "publish",
    "publishing",
    "work",
]
