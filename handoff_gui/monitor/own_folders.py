"""Where this machine keeps our settings and logs."""

import os

import platformdirs

APPLICATION = "Handoff Monitor"


def config_folder() -> str:
    return os.environ.get("HANDOFF_HOME") or platformdirs.user_config_dir(APPLICATION, appauthor=False)


def log_folder() -> str:
    return os.environ.get("HANDOFF_HOME") or platformdirs.user_log_dir(APPLICATION, appauthor=False)
