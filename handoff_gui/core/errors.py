"""Every error that the library raises on purpose. Each reads as one sentence with the path and the cause."""


class HandoffError(Exception):
    exit_code = 1


class BadInput(HandoffError):
    """Wrong usage or settings."""

    exit_code = 2


class NotASite(BadInput):
    pass


class StorageError(HandoffError):
    """The site's storage did not do what was asked."""

    exit_code = 3


class Unreachable(StorageError):
    """The share or the ledger does not answer. What was asked may have happened."""


class LedgerDown(Unreachable):
    """Its database may come back by itself."""


class NoSpace(StorageError):
    pass


class Denied(StorageError):
    pass


class Missing(HandoffError):
    pass


class NameTaken(HandoffError):
    pass


class InUse(HandoffError):
    pass


class Unreadable(HandoffError):
    """A file is there, but it is not what it should be: too large, malformed, a link or a pipe."""


class NotJson(Unreadable):
    """It is cut off, or has a mistake."""


class BadName(Unreadable):
    """No file can have that name here."""


class Changed(HandoffError):
    """An item is no longer what the caller saw."""


class ReadOnly(HandoffError):
    """The settings forbid operators' actions."""


class Cancelled(HandoffError):
    pass


class LeaseHeld(HandoffError):
    pass


class LeaseLost(HandoffError):
    pass


class HandlerFailed(HandoffError):
    """Raised by a handler that wants to word its own cause and output."""

    def __init__(self, cause: str, output: str = "") -> None:
        super().__init__(cause)
        self.output = output


class TryLater(HandoffError):
    """Raised by a handler that has done nothing, and wants the bundle again later. Its text says why."""


class HandlerStopped(HandoffError):
    """A handler was ended from outside, so nobody knows how far it got."""
