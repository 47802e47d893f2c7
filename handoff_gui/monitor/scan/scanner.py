"""Folder → snapshot. One scanner serves the window, the command line and Python."""

from collections.abc import Container, Iterable
from contextlib import suppress

from handoff_gui.core.basics.parallel import overlapped
from handoff_gui.core.bundles.checksum_lists import read_list
from handoff_gui.core.bundles.item import Fault, Item
from handoff_gui.core.bundles.verify import Progress, Verdict, verify
from handoff_gui.core.codes import Code
from handoff_gui.core.errors import Denied, InUse, Missing, StorageError, Unreadable
from handoff_gui.core.leases.lease import Lease, LeaseState
from handoff_gui.core.site.paths import OWN_FOLDER, Stage, from_run
from handoff_gui.core.site.site import Site
from handoff_gui.core.stages.splits import Split, find_archived_half, find_splits
from handoff_gui.core.stages.stage_items import StageItems
from handoff_gui.core.stages.survey import Survey
from handoff_gui.core.stages.walker import Trouble
from handoff_gui.core.workers.obstacles import read_obstacles

from .acknowledgements import Acknowledgement, Acknowledgements
from .key_states import KeyStates
from .snapshot import WORKING_STAGES, Snapshot

_LOOK_CAN_LAG = 15.0
_EARLY_BYTES = 32 << 20


class Scanner:
    """It remembers what it has read, so keep one for repeated scans. Scanning writes nothing."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.skew = 0.0
        self.last: Snapshot | None = None
        self._survey = Survey(site)
        self._acknowledgements = Acknowledgements(site)
        self._keys = KeyStates(site)
        self._verdicts: dict[str, tuple[Item, Verdict]] = {}
        self._archived_halves: dict[Item, Item | None] = {}
        self._scanned_at = 0.0

    def scan(self, thorough: bool = True, hinted: Container[str] = ()) -> Snapshot:
        """Raises if the root cannot be read. Any other folder that cannot is a trouble in the snapshot."""
        site, started = self.site, self.site.clock.now()
        settings = site.reload().settings
        site.require_site()
        if self.last and self.last.settings != settings:
            self._survey, self._keys, self._verdicts = Survey(site), KeyStates(site), {}
        views = {stage: self._survey.stage(stage, thorough, hinted) for stage in WORKING_STAGES}
        troubles = [trouble for view in views.values() for trouble in view.troubles]
        leases = [lease for view in views.values() for lease in view.leases]
        try:
            leases += self._survey.named_leases()
        except Denied as error:
            troubles.append(Trouble(settings.folders.leases, str(error)))
        self._survey.forget_leases_except(leases)
        self._learn_skew(leases, started)
        # Leases are judged at the moment the scan began: however long it took, none was read before that.
        now = started + self.skew
        items = {stage: view.items for stage, view in views.items()}
        self._verify_early(items[Stage.INCOMING], now)
        self._keys.refresh(items, thorough)
        if self._keys.error:
            troubles.append(Trouble(settings.folders.ledger, self._keys.error))
        claim_folders = {folder.path: folder.modified for folder in views[Stage.PROCESSING].folders}
        runs = [modified for path, modified in claim_folders.items() if from_run(path)]
        has_records = bool(items[Stage.INCOMING] and site.layout.named(OWN_FOLDER))
        self.last = Snapshot(
            site.root,
            now,
            settings,
            items,
            leases,
            keys=self._keys.known,
            content_faults=self._content_faults(items[Stage.INCOMING]),
            splits=self._splits(items, leases, now, thorough),
            troubles=troubles,
            acknowledgements=self._acknowledged(now),
            last_claim=max([0.0, *runs, *(item.touched for item in items[Stage.PROCESSING])]),
            claim_folders=claim_folders,
            obstacles=read_obstacles(site) if has_records else {},
            batches=[read_list(site, entry) for entry in views[Stage.INCOMING].lists],
            verdicts={path: verdict for path, (_, verdict) in self._verdicts.copy().items()},
            skew=self.skew,
            pending_move=self._keys.pending_move,
        )
        self._scanned_at = started
        return self.last

    def ask_the_server_for_its_time(self) -> None:
        """Unlike scanning, this writes to the site."""
        self.skew = self.site.server_time() - self.site.clock.now()

    def _learn_skew(self, leases: list[Lease], started: float) -> None:
        """A lease that was written between two scans tells the server's time, without our writing anything."""
        before = {lease.path: lease.entry.modified for lease in self.last.leases} if self.last else {}
        written = [
            lease.entry.modified for lease in leases if before.get(lease.path) not in (None, lease.entry.modified)
        ]
        now = self.site.clock.now()
        if written and 0 <= now - self._scanned_at < 120:
            in_step = self._scanned_at - _LOOK_CAN_LAG <= max(written) <= now + _LOOK_CAN_LAG
            self.skew = 0.0 if in_step else max(written) - now

    def _acknowledged(self, now: float) -> list[Acknowledgement]:
        with suppress(StorageError):
            if self.site.layout.named(OWN_FOLDER):
                return self._acknowledgements.current(now)
        return []

    def _splits(self, items: dict[Stage, StageItems], leases: list[Lease], now: float, thorough: bool) -> list[Split]:
        lone = [item for stage in items.values() for item in stage.odd if not (item.marker and item.payload)]
        splits = find_splits(lone)
        joined = {split.marker.path for split in splits}
        grace = self.site.settings.waits.grace
        dead = tuple(lease.covers + "/" for lease in leases if lease.state(now, grace) is LeaseState.STALE)
        left_behind = [
            item
            for item in lone
            if not (item.payload or item.path in joined or item.stage is Stage.INCOMING)
            and (item.stage is Stage.QUARANTINE or not item.run_note)
            and (item.stage is not Stage.QUARANTINE or (item.set_aside and item.set_aside.had_payload))
            and (now - item.touched >= grace or item.path.startswith(dead) or item.stage is not Stage.PROCESSING)
        ]
        known = {} if thorough else self._archived_halves
        self._archived_halves = {item: known[item] if item in known else self._find_half(item) for item in left_behind}
        return splits + [Split(half, item) for item, half in self._archived_halves.items() if half]

    def _find_half(self, marker: Item) -> Item | None:
        try:
            return find_archived_half(self.site, marker)
        except StorageError:
            return None  # the archive's own scan reports that it cannot be read

    def _verify_early(self, waiting: StageItems, now: float) -> None:
        """Only its content says whether a bundle with an early marker is whole. The larger ones wait to be asked."""
        settled, budget, chosen = now - self.site.settings.waits.grace, _EARLY_BYTES, []
        for item in waiting.odd:
            cost = max(item.size, _EARLY_BYTES // 100)
            if (
                item.early
                and not item.hold
                and item.touched <= settled
                and cost <= budget
                and not self.is_verified(item)
            ):
                chosen.append(item)
                budget -= cost
        self.verify_all(chosen)

    def _content_faults(self, waiting: StageItems) -> dict[str, Fault]:
        faults = {}
        for path, (item, verdict) in self._verdicts.copy().items():
            if (now := waiting.by_path.get(path)) is not item and now != item:
                self._verdicts.pop(path, None)
            elif verdict.fault:
                faults[path] = verdict.fault
        return faults

    def is_verified(self, item: Item) -> bool:
        known = self._verdicts.get(item.path)
        return known is not None and known[0] == item

    def verify(self, item: Item, progress: Progress | None = None) -> Verdict:
        """Hash an item now. What is found about a waiting one shows from the next scan on."""
        verdict = verify(self.site, item, progress)
        # The name may have passed to a new delivery while we read, and its content is no fault of this one.
        if not verdict.fault or all(part.is_same(self.site.disk.stat(part.path)) for part in item.parts):
            self._verdicts[item.path] = item, verdict
        return verdict

    def verify_all(self, items: Iterable[Item], progress: Progress | None = None) -> None:
        def attempt(item: Item) -> None:
            try:
                self.verify(item, progress)
            except (Missing, InUse):
                pass  # it has been claimed, or is about to be
            except (Denied, Unreadable) as error:
                self._verdicts[item.path] = item, Verdict(Fault(Code.UNREACHABLE, str(error).rstrip(".")))

        overlapped(attempt, [item for item in items if item.payload and not (item.temp or item.fault)], threads=8)
