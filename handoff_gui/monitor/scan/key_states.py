"""What the ledger says of the keys in sight. A routine scan asks about few, and never waits long for a database."""

import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait

from handoff_gui.core.bundles.item import Item
from handoff_gui.core.errors import HandoffError, LedgerDown
from handoff_gui.core.ledger.base import KeyState
from handoff_gui.core.ledger.homes import Homes, follow_home, ledger_of
from handoff_gui.core.ledger.migration import pending_move, require_no_lost_keys
from handoff_gui.core.ledger.turns import OtherFolder
from handoff_gui.core.site.paths import Stage
from handoff_gui.core.site.site import Site

Items = Mapping[Stage, Sequence[Item]]

_FEW_CLAIMS = 256
_PATIENCE, _PATIENCE_WHILE_DOWN = 3.0, 0.2


class KeyStates:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.known: dict[str, KeyState] = {}
        """Only the keys that the ledger has a record of."""
        self.error = ""
        self.pending_move = ""
        self._items: Items | None = None
        self._homes = Homes()
        self._unanswered: Future[list[KeyState]] | None = None

    def refresh(self, items: Items, thorough: bool) -> None:
        everything = thorough or bool(self.error) or self._items is None
        try:
            if everything or self.pending_move:
                self._homes = follow_home(self.site)
                self.pending_move = pending_move(self.site, self._homes)
            moved = None if everything else self._moved(items)
            due = _keys_of(items) if moved is None else self._due(items, moved)
            states = self._ask(due, everything)
        except OtherFolder as error:
            self.known, self.error, self._items, self.pending_move = {}, "", None, str(error)
            return
        except HandoffError as error:
            self.site.disk.require_root()
            self.error = str(error)
            return
        known = {} if moved is None else {key: self.known[key] for key in self.known.keys() - set(due)}
        known.update((key, state) for key, state in zip(due, states, strict=True) if state.history or state.done)
        if moved and known:
            known = {key: known[key] for key in _keys_of(items) if key in known}
        self.known, self.error, self._items = known, "", items

    def _moved(self, items: Items) -> list[Item]:
        moved: list[Item] = []
        for stage in (Stage.INCOMING, Stage.PROCESSING):
            if self._items and items[stage] != self._items[stage]:
                before = {id(item): item for item in self._items[stage]}
                moved += [item for item in items[stage] if not before.pop(id(item), None)]
                moved += before.values()
        return moved

    def _due(self, items: Items, moved: list[Item]) -> list[str]:
        """A key's state changes only while one of its bundles is claimed."""
        claims = items[Stage.PROCESSING]
        due = {item.key for item in (*moved, *(claims if len(claims) <= _FEW_CLAIMS else ()))}
        due.update(key for key, state in self.known.items() if state.unfinished)
        return [key for key in _keys_of(items) if key in due] if moved else [key for key in due if key]

    def _ask(self, keys: list[str], everything: bool) -> list[KeyState]:
        ledger, homes = ledger_of(self.site), self._homes
        is_taking_up = everything and self.site.settings.ledger.url and not (homes.records or self.pending_move)
        if not (homes.current.url or is_taking_up):
            return ledger.states(keys)

        def ask(answer: Future[list[KeyState]]) -> None:
            try:
                if is_taking_up:  # what would stop the first worker
                    require_no_lost_keys(self.site, homes)
                answer.set_result(ledger.states(keys))
            except BaseException as error:
                answer.set_exception(error)

        patience = _PATIENCE_WHILE_DOWN if self._unanswered else _PATIENCE
        if not self._unanswered or self._unanswered.done():  # one that hangs is never joined by a second
            answer = self._unanswered = Future()
            asked = time.monotonic()
            threading.Thread(target=ask, args=[answer], name="ledger", daemon=True).start()
            while wait([answer], 0.05).not_done and time.monotonic() - max(asked, ledger.last_answer) < patience:
                self.site.disk.reset_silence()
            if answer.done():
                self._unanswered = None
                return answer.result()
        raise LedgerDown(f"The ledger {self.site.settings.ledger.url} does not answer.")


def _keys_of(items: Items) -> list[str]:
    keys = {item.manifest.idempotency_key for item in items[Stage.INCOMING]}
    keys.update(item.key for item in items[Stage.PROCESSING])
    return [key for key in keys if key]
