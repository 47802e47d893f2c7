"""Open the ledger that a site's settings name."""

from .folder_ledger import FolderLedger
from .ledger import Ledger
from .site import Site


def open_ledger(site: Site) -> Ledger:
    return FolderLedger(site)
