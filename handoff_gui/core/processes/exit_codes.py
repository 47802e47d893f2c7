"""What a program's exit code says about how it ended. A negative code is a signal."""

import signal
import sys

TRY_LATER = 75
"""EX_TEMPFAIL, as mail systems use it."""

if sys.platform == "win32":
    _CONTROL_C_EXIT, _ENDED_AT_SHUTDOWN = 0xC000013A, 0x40010004
    _STOPPED = {_CONTROL_C_EXIT, _ENDED_AT_SHUTDOWN}
    _OWN_FAULTS: set[int] = set()
else:
    # As a shell reports them. Only the usual signals, since programs use high codes for their own errors too.
    _STOPPED = {
        128 + signal.Signals[f"SIG{name}"]
        for name in ("HUP", "INT", "QUIT", "KILL", "TERM", "USR1", "USR2", "ALRM", "XCPU")
    }
    _OWN_FAULTS = {
        signal.Signals[f"SIG{name}"] for name in ("SEGV", "ABRT", "BUS", "FPE", "ILL", "TRAP", "SYS", "PIPE", "XFSZ")
    }


def was_stopped(code: int) -> bool:
    """Whether it was ended from outside, and not by its own decision or crash."""
    return -code not in _OWN_FAULTS if code < 0 else code in _STOPPED


def in_words(code: int) -> str:
    if code < 0:
        return f"killed by signal {-code}"
    return f"exit code {code}" if code < 1 << 30 else f"exit code 0x{code:08X}"  # as Windows documents its crashes
