"""Where this machine keeps our settings and logs."""

import hashlib
import os

import platformdirs

APPLICATION = "Handoff Monitor"


def config_folder() -> str:
    return os.environ.get("HANDOFF_HOME") or platformdirs.user_config_dir(APPLICATION, appauthor=False)


def log_folder() -> str:
    return os.environ.get("HANDOFF_HOME") or platformdirs.user_log_dir(APPLICATION, appauthor=False)


def local_settings_file(root: str) -> str:
    """For a site whose share cannot be written to."""
    digest = hashlib.sha256(os.fsencode(os.path.normcase(root))).hexdigest()[:12]
    return os.path.join(config_folder(), "sites", f"{digest}.toml")
