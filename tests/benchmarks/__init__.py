import os

STARTED = float(os.environ.get("TRIAL_STARTED", 0))
"""When this trial's process was started."""
