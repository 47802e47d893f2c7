"""The thread that keeps a lease alive, and notices when it is lost."""

import logging
import threading
from collections.abc import Callable

from handoff_gui.core.errors import BadInput, HandoffError, LeaseLost

log = logging.getLogger("handoff")

DEFAULT_TERM = 60.0


def require_term(term: float) -> None:
    if not 0.1 <= term <= 604_800:
        raise BadInput(f"A lease lasts between 0.1 seconds and 7 days, not {term:g} seconds.")


class Heartbeat:
    def __init__(self, renew: Callable[[], None], term: float, on_loss: Callable[[LeaseLost], None]) -> None:
        self._renew = renew
        self._interval = term / 3
        self._on_loss = on_loss
        self._stopped = False
        self._woken = threading.Event()
        self._thread = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
        self._thread.start()

    def _beat(self) -> None:
        pause = self._interval
        while True:
            self._woken.wait(pause)
            self._woken.clear()
            if self._stopped:
                return
            try:
                self._renew()
                pause = self._interval
            except LeaseLost as loss:
                self._on_loss(loss)
                return
            except HandoffError as error:
                log.debug("A renewal failed: %s", error)
                pause = min(self._interval / 5, 1.0)

    def beat_now(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopped = True
        self._woken.set()
        self._thread.join()
