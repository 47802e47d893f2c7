"""The handoff protocol, for senders, workers and jobs. See docs/library.md."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from handoff_gui.core.bundles.manifest import Manifest
    from handoff_gui.core.leases.holding import lock
    from handoff_gui.core.leases.named_lease import NamedLease
    from handoff_gui.core.ledger.approving import approve
    from handoff_gui.core.ledger.migration import migrate
    from handoff_gui.core.senders.publisher import publish, publishing
    from handoff_gui.core.site.site import Site, create_site
    from handoff_gui.core.workers.handlers import Job
    from handoff_gui.core.workers.processor import Outcome
    from handoff_gui.core.workers.worker import Worker, work

    from .errors import (
        BadInput,
        Cancelled,
        Changed,
        HandlerFailed,
        HandoffError,
        InUse,
        LeaseHeld,
        LeaseLost,
        NameTaken,
        NotASite,
        NotSetUp,
        ReadOnly,
        StorageError,
        TryLater,
    )

__all__ = [
    "BadInput",
    "Cancelled",
    "Changed",
    "HandlerFailed",
    "HandoffError",
    "InUse",
    "Job",
    "LeaseHeld",
    "LeaseLost",
    "Manifest",
    "NameTaken",
    "NamedLease",
    "NotASite",
    "NotSetUp",
    "Outcome",
    "ReadOnly",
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

_HOMES = {
    "approve": "ledger.approving",
    "create_site": "site.site",
    "Job": "workers.handlers",
    "lock": "leases.holding",
    "Manifest": "bundles.manifest",
    "migrate": "ledger.migration",
    "NamedLease": "leases.named_lease",
    "Outcome": "workers.processor",
    "publish": "senders.publisher",
    "publishing": "senders.publisher",
    "Site": "site.site",
    "work": "workers.worker",
    "Worker": "workers.worker",
}


def __getattr__(name: str) -> object:
    """Loaded on first use: the code of senders and workers would add a third to `handoff status` on a small site."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES.get(name, 'errors')}", __name__), name)
