"""A site's settings kept on the operator's machine, for shares that cannot be written to."""

import hashlib
import os

from ..core.site import Location, Site, clean_path
from .own_folders import config_folder


def local_settings_file(root: Location) -> str:
    path = os.path.normcase(clean_path(root))
    digest = hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
    return os.path.join(config_folder(), "sites", f"{digest}.toml")


def open_site(root: Location, grace: float | None = None, settings_file: Location | None = None) -> Site:
    """The site's own `handoff.toml` wins over the one on this machine, so that colleagues see the same."""
    return Site(root, grace=grace, settings_file=settings_file, spare_settings_file=local_settings_file(root))
