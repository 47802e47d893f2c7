"""Quarantine and Restore."""

import re
from contextlib import suppress
from functools import partial

from handoff_gui.core.bundles.item import Item, SetAside
from handoff_gui.core.bundles.moving import put_away, require_as_seen
from handoff_gui.core.bundles.reservations import enter
from handoff_gui.core.errors import BadName, Denied, HandoffError
from handoff_gui.core.files.entry import Kind, join, parent
from handoff_gui.core.files.json_files import encode, write_time
from handoff_gui.core.site.conventions import QUARANTINE_NOTE, RESERVATION
from handoff_gui.core.site.paths import Stage, lies_in_ours, run_of
from handoff_gui.core.site.site import Site
from handoff_gui.core.stages.splits import travelling
from handoff_gui.monitor.diagnosis.checks import diagnose
from handoff_gui.monitor.scan.snapshot import Snapshot

from .owners import owner_of
from .plans import Context, Need, Step, refuse, those_that_apply
from .targets import Targets

RESUMABLE = "If its sender is still running, or means to resume, moving a temp file breaks that upload."
NO_ORIGIN = "Nothing records where it came from."
_OUR_TEMP = re.compile(r"\.[0-9a-f]{12}\.tmp$")


def why_not_quarantine(snapshot: Snapshot, item: Item) -> str:
    if item.stage is Stage.ARCHIVE:
        return "Its payload is in the archive. Reclaim rejoins them."
    if item.stage is Stage.QUARANTINE and item.path not in snapshot.split_at:
        return "It is in quarantine already."
    return ""


def plan_quarantine(targets: Targets) -> list[Step]:
    snapshot = targets.snapshot
    evidence = {path: why for problem in reversed(diagnose(snapshot)) for path, why in problem.evidence.items()}
    chosen = targets.items()
    families = _families(snapshot)
    steps, planned = [], set()
    for family in (families.get(item.path, [item]) for item in chosen):
        for index, item in enumerate(family if family[0].path not in planned else ()):
            planned.add(item.path)
            owner = owner_of(snapshot, item)
            if Need.FORCE in owner.needs:
                steps.append(refuse(item, f"{owner.name} holds it under a live lease."))
                continue
            healthy = item.path not in evidence and item.stage is Stage.INCOMING
            warnings = {
                RESUMABLE: item.temp,
                "Nothing is wrong with it so far. It will not run until it is restored.": healthy and not item.temp,
                "Its key stays in doubt, so other bundles with that key wait.": snapshot.key_state(item).unfinished,
            }
            run = owner.then(partial(setting_aside, item, evidence.get(item.path, "")))
            steps.append(
                Step(
                    item.path,
                    "quarantine",
                    run,
                    item,
                    warnings=those_that_apply(warnings),
                    needs=owner.needs,
                    owner=owner.name,
                    lane=family[0].path,
                    after_previous=index > 0,
                )
            )
    return steps


def _families(snapshot: Snapshot) -> dict[str, list[Item]]:
    """A dead sender's payload goes before its reservation, so that a sender who wakes has nothing left to publish."""
    waiting = snapshot.items[Stage.INCOMING]
    families: dict[str, list[Item]] = {item.path.casefold(): [item] for item in waiting if item.is_reservation}
    for item in waiting if families else ():
        if item.payload and (_OUR_TEMP.search(item.name) if item.temp else not item.marker):
            family = families.get(_OUR_TEMP.sub("", item.path).casefold() + RESERVATION)
            reserved = family and family[-1].payload
            if (
                family
                and reserved
                and item.payload.modified <= reserved.modified
                and item.path not in snapshot.split_at
            ):
                family.insert(0, item)
    return {item.path: family for family in families.values() for item in family}


def setting_aside(item: Item, evidence: str, context: Context) -> str:
    site = context.site
    if item.stage is Stage.QUARANTINE:  # an earlier try moved the payload
        return put_away(site, item, item.folder)
    require_as_seen(site, item)
    names = [item.name, *(part.name for part in item.parts)]
    folder = join(site.folder(Stage.QUARANTINE), context.places.place(names))
    reason = context.answers.reason.strip() or evidence or "no reason was given"
    note = SetAside(item.path, context.who, write_time(site.clock.now()), reason, item.payload is not None)
    note_path = join(folder, item.name + QUARANTINE_NOTE)
    with suppress(BadName):  # the name leaves no room for a note's ending; the journal has it all
        site.disk.create(note_path, encode(note), parents=True)
    context.emptied.update((folder, *(part.folder for part in item.parts)))
    try:
        return put_away(site, travelling(item), folder, looked=True)
    except HandoffError:
        with suppress(HandoffError):
            if not any(site.disk.stat(join(folder, part.name)) for part in travelling(item).parts):
                site.disk.remove(note_path)
        raise


def why_not_restore(snapshot: Snapshot, item: Item) -> str:
    split = snapshot.split_at.get(item.path)
    if item.stage is Stage.QUARANTINE or (split and split.marker.stage is Stage.QUARANTINE):
        return ""
    return f"It is in {item.stage}, not in quarantine."


def plan_restore(targets: Targets) -> list[Step]:
    site, steps = targets.site, []
    occupied = {path.lower() for path in targets.snapshot.by_path}
    for item in targets.items():
        folder = item.folder if item.stage is not Stage.QUARANTINE else _origin(site, item)
        target = join(folder or "", item.name).lower()
        if folder and target in occupied and not any(part.folder == folder for part in item.parts):
            steps.append(refuse(item, f"{folder} already holds something named {item.name}, so this one stays."))
            continue
        occupied.add(target)
        what = f"put back in {folder or site.folder(Stage.PROCESSING)}"
        warnings = (NO_ORIGIN,) if item.stage is Stage.QUARANTINE and not item.set_aside else ()
        steps.append(
            Step(item.path, what, partial(_restore, item, folder), item, warnings=warnings, lane=item.name.casefold())
        )
    return steps


def _origin(site: Site, item: Item) -> str | None:
    """None for a claim of ours: its run's folder is never made again."""
    origin = item.set_aside.origin if item.set_aside else ""
    stage = site.paths.stage_of(origin)
    # The note lies on a share, so it is trusted only to name a place in one of the stages.
    is_plain = not (re.search(r"[\\:\0]", parent(origin)) or {"", ".", ".."} & {*origin.split("/")})
    if not (is_plain and site.paths.below(origin)) or stage not in (Stage.INCOMING, Stage.PROCESSING, Stage.ERROR):
        return site.folder(Stage.INCOMING)
    return None if run_of(origin) and stage is Stage.PROCESSING else parent(origin)


def _restore(item: Item, folder: str | None, context: Context) -> str:
    site, leaving = context.site, travelling(item)
    if folder is None:
        names = [item.name, *(part.name for part in item.parts)]
        folder = join(site.folder(Stage.PROCESSING), context.restored_claims.place(names))
    _require_no_link(site, folder)
    if lies_in_ours(folder):
        put_away(site, leaving, folder)
    else:
        enter(site, leaving, folder)
    for note in set(item.companions) - set(leaving.companions):
        site.disk.remove(note.path)  # the journal keeps who, when and why
    context.emptied.update(part.folder for part in item.parts)
    return join(folder, item.name)


def _require_no_link(site: Site, folder: str) -> None:
    while folder:
        entry = site.disk.stat(folder)
        if entry and entry.kind is not Kind.FOLDER:
            raise Denied.at(site.disk.display(folder), f"is a {entry.kind}, not a folder of this site")
        folder = parent(folder)
