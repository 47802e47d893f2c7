"""Plan an action. Planning moves nothing."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from handoff_gui.core.bundles.verify import Progress
from handoff_gui.core.errors import BadInput, HandoffError, Unreachable
from handoff_gui.core.files.entry import is_within
from handoff_gui.core.ledger.homes import follow_home
from handoff_gui.core.site.journal import new_action_id
from handoff_gui.core.site.site import Location, Site
from handoff_gui.monitor.diagnosis.problems import Action
from handoff_gui.monitor.scan.archive import ArchiveView
from handoff_gui.monitor.scan.scanner import Scanner
from handoff_gui.monitor.scan.snapshot import Snapshot

from .endings import plan_dismiss, plan_handled, plan_replay
from .plans import Plan, Step
from .quarantine import plan_quarantine, plan_restore
from .reclaim import plan_reclaim, plan_release
from .retry import plan_accept, plan_retry
from .targets import Targets, site_path
from .vouch import plan_vouch

_PLANNERS: dict[Action, Callable[[Targets], list[Step]]] = {
    Action.RECLAIM: plan_reclaim,
    Action.RETRY: plan_retry,
    Action.QUARANTINE: plan_quarantine,
    Action.RESTORE: plan_restore,
    Action.RELEASE: plan_release,
    Action.REPLAY: plan_replay,
    Action.HANDLED: plan_handled,
    Action.ACCEPT: plan_accept,
    Action.VOUCH: plan_vouch,
    Action.DISMISS: plan_dismiss,
}


def plan(
    site: Site | Location,
    action: Action | str,
    paths: Sequence[str],
    *,
    snapshot: Snapshot | None = None,
    archive: ArchiveView | None = None,
    progress: Progress | None = None,
    may_write: bool = False,
) -> Plan:
    """Plan against `snapshot`, which is what the operator saw, or else against a fresh scan.

    `may_write` lets that scan ask for the file server's time, where ours is plainly behind it.
    """
    if action not in set(Action):
        raise BadInput(f"There is no action {action!r}. There are: {', '.join(Action)}.")
    paths = [paths] if isinstance(paths, str) else paths
    site, action = Site.of(site), Action(action)
    wanted = [path if snapshot and path in snapshot.by_path else site_path(site, path) for path in paths]
    snapshot = snapshot or _fresh_snapshot(site, may_write)
    for trouble in snapshot.troubles:
        if any(
            is_within(trouble.path.lower(), path.lower()) or is_within(path.lower(), trouble.path.lower())
            for path in wanted
        ):
            raise Unreachable(trouble.message)
    with suppress(HandoffError):  # an action that needs the ledger meets the same, and says so
        follow_home(site)
    targets = Targets(site, snapshot, list(paths), archive, progress)
    steps = _PLANNERS[action](targets)
    now = site.clock.now()
    return Plan(action, site, new_action_id(now), [*steps, *targets.refusals], targets.exhibit.strip(), snapshot.now)


def _fresh_snapshot(site: Site, may_write: bool) -> Snapshot:
    scanner = Scanner(site)
    snapshot = scanner.scan()
    if may_write and any(lease.entry.modified > site.clock.now() + 5 for lease in snapshot.leases):
        scanner.ask_the_server_for_its_time()
        return scanner.scan(thorough=False)
    return snapshot
