"""One site in the window: its pictures come in, and its selection goes out to the actions."""

import time
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

from handoff_gui.core import BadInput, HandoffError, NotASite, Site
from handoff_gui.monitor.actions import Action, acknowledge
from handoff_gui.monitor.live import LiveSite
from handoff_gui.monitor.looking import Cause, claims_of
from handoff_gui.monitor.setup import Proposal, Request, grant, proposal_if_unset, unapproved
from handoff_gui.ui.common.banner import Banner
from handoff_gui.ui.common.shown_status import ShownStatus
from handoff_gui.ui.common.tasks import Latest, in_background, post
from handoff_gui.ui.common.widgets import ago, column, short_age
from handoff_gui.ui.dialogs.arrivals import ArrivalsDialog
from handoff_gui.ui.dialogs.settings import SettingsDialog
from handoff_gui.ui.dialogs.small_dialogs import AcknowledgeDialog, ApproveDialog

from .acting import Acting
from .details_panel import DetailsPanel
from .explanation import Explanation
from .panes import Panes
from .selection import Selection
from .sort_filter import Arrangement, Arranger, Wishes


class SiteView(QWidget):
    changed = Signal()
    """Its health, or what can be done with its selection."""

    def __init__(self, site: Site, read_only: bool = False) -> None:
        super().__init__()
        self.site = site
        self.live = LiveSite(site, lambda _: post(self, self._arrange))
        self.live.start()  # the share's answers come while the panes are built
        self.arranged: Arrangement | None = None
        self.search_text = ""
        self.outage: HandoffError | None = None
        self.notice, self.result = Banner(self.tr("State of the site")), Banner(self.tr("Result"), closable=True)
        self.remark = Banner(self.tr("Message"), closable=True)
        """For all but actions, whose progress and Cancel must stay in sight."""
        self.panes, self.explanation = Panes(DetailsPanel(self.live)), Explanation()
        self.explanation.hide()
        self.explanation.set_up.clicked.connect(self.edit_settings)
        self.acting = Acting(self, self.live, self.result)
        self.acting.changed.connect(self.changed)
        layout = column(self, self.notice, self.panes, self.explanation, self.remark, self.result, margin=0, spacing=6)
        layout.setStretchFactor(self.panes, 1)
        self._read_only = read_only
        self._arranger, self._arranging, self._key_search = Arranger(), Latest(self), Latest(self)
        self._claims: tuple[str, ...] = ()
        self._has_proposed = False
        self.requests: Sequence[Request] = ()
        """What the site asks this machine to approve."""
        self._ledger_problems: list[str] = []
        self._request_search = Latest(self)
        self.selection = Selection(self.panes)
        self.selection.cause_chosen.connect(self._filter_by_cause)
        self.selection.changed.connect(self._show_selection)
        for table in self.panes.stages.values():
            table.resorted.connect(self._arrange)
        for table in self.panes.tables:
            table.caught_up.connect(self._arrange)
        self.panes.attention.repair.connect(self._repair)
        clock = QTimer(self, interval=1000)
        clock.timeout.connect(self._tick)
        clock.start()

    def shut(self, wait: float = 0.0) -> None:
        if self.acting.cancel:
            self.acting.cancel.set()
        self.panes.details.stop_verifying()
        self.live.close(wait)

    @property
    def shown(self) -> ShownStatus | None:
        return self.arranged.shown if self.arranged else None

    def search(self, text: str) -> None:
        self.search_text, self._claims = text.strip(), ()
        if key := self.search_text:
            self.panes.attention.deselect()
            # No archived manifest is read, so the ledger says where a key's bundles went.
            self._key_search.submit(partial(claims_of, self.site, key), partial(self._found_key, key), lambda _: None)
        self._arrange()

    def _found_key(self, key: str, claims: tuple[str, ...]) -> None:
        if key == self.search_text and claims:
            self._claims = claims
            self._arrange()

    def show_everything(self) -> None:
        self.selection.clear()
        self.search("")

    def _filter_by_cause(self) -> None:
        if self.panes.attention.selected():  # its repair is for all of it, so a search must hide none
            self.search_text, self._claims = "", ()
        self._arrange()

    def _arrange(self) -> None:
        if self.live.picture.status:
            self._arranging.prepare(self._arrangement, self._show, self.report_error)
        else:
            self._tick()

    def _arrangement(self) -> Callable[[], Arrangement]:
        picture, stages = self.live.picture, self.panes.stages
        assert picture.status
        sorting = {
            stage: (table.table.columns[index] if 0 <= index < len(table.table.columns) else None, descending)
            for stage, table in stages.items()
            for index, descending in [table.sorting]
        }
        cause = next((cause.key for cause in self.panes.attention.selected()), None)
        positions = {stage: (table.position, table.rows) for stage, table in stages.items()}
        wishes = Wishes(self.search_text, self._claims, cause, sorting, positions)
        return partial(self._arranger.arrange, ShownStatus(picture, picture.status), wishes)

    def _show(self, arranged: Arrangement) -> None:
        before, self.arranged = self.arranged, arranged
        self._find_requests(arranged.shown)
        self._show_health()
        self.panes.show_arrangement(arranged, filter_changed=not before or before.filter != arranged.filter)
        self.selection.show_status(arranged.shown)
        self.acting.follow_requeued(arranged.shown.status, arranged.shown.picture.scanned_at)
        if arranged.shown.status.archive:
            self._offer_settings()

    def _find_requests(self, shown: ShownStatus) -> None:
        """Whatever is not approved shows as a problem of the ledger, so only a change of those needs a new look."""
        ledger = shown.snapshot.settings.folders.ledger
        problems = [problem.evidence[ledger] for problem in shown.status.problems if ledger in problem.evidence]
        if problems != self._ledger_problems:
            self._ledger_problems = problems
            self._request_search.submit(
                partial(unapproved, self.site), self._show_requests, lambda _: self._show_requests(())
            )

    def _show_requests(self, requests: Sequence[Request]) -> None:
        self.requests = requests
        self._tick()

    def approve(self) -> None:
        def approved(_: None) -> None:
            self._show_requests(())
            self.live.refresh(thorough=True)

        if requests := self.requests:
            ApproveDialog(
                self, requests, lambda: in_background(self, partial(grant, requests), approved, self.report_error)
            )

    def _show_selection(self) -> None:
        if self.shown:
            self.panes.details.show_subjects(self.shown, self.selection.subjects, self.selection.has_gone)
        self.changed.emit()

    def _tick(self) -> None:
        self._show_health()
        if self.arranged and self.isVisible():
            self.panes.tick(self.arranged)
        self.changed.emit()

    def _show_health(self) -> None:
        self.outage, shown = self.live.outage, self.shown
        unusable = isinstance(self.outage, BadInput) or bool(self.outage and not shown)
        self.panes.setVisible(not unusable)
        self.explanation.setVisible(unusable)
        if unusable and self.outage:
            self.explanation.explain(self.outage)
        if shown:
            shown.frozen = self.outage is not None
        if self.outage and shown and not unusable:
            words = self.tr("Showing the last good picture, from {when}. Actions are off until it recovers. {error}")
            self.notice.tell(
                "critical", words.format(when=ago(time.monotonic() - shown.picture.scanned_at), error=self.outage)
            )
        elif self.requests and not unusable:
            words = self.tr("This site names a database that you have not approved on this machine.")
            self.notice.tell("critical", words, [(self.tr("Approve…"), self.approve)])
        else:
            self.notice.hide()
        self.panes.attention.setProperty("mayAct", not self.why_not_act())
        if isinstance(self.outage, NotASite):
            self._offer_settings()

    def freshness(self) -> str:
        if not (shown := self.shown):
            if isinstance(self.outage, NotASite):
                return self.tr("not set up")
            return self.tr("not readable") if self.outage else self.tr("reading…")
        age = short_age(time.monotonic() - shown.picture.scanned_at)
        mode = (
            self.tr("not answering")
            if self.outage
            else self.tr("live")
            if self.live.is_watching
            else self.tr("rescanning")
        )
        return self.tr("scanned {age} ago · {mode}").format(age=age, mode=mode)

    def why_read_only(self) -> str:
        shown = self.shown
        if self._read_only:
            return self.tr("Read-only: the window was started that way")
        if shown and shown.snapshot.settings.read_only:
            return self.tr("Read-only: the site's settings say so")
        return self.tr("Read-only: the share denies you writing") if shown and not shown.picture.may_write else ""

    def why_not_act(self) -> str:
        if self.outage or not self.shown:
            return self.tr("The site cannot be read just now")
        return self.why_read_only() or (self.tr("Another action is still running") if self.acting.cancel else "")

    def can(self, action: Action) -> bool:
        return not self.why_not_act() and action in self.selection.actions

    def act(self, action: Action) -> None:
        if self.shown and not self.why_not_act() and (paths := self.selection.targets(action)):
            self.acting.start(action, paths, self.shown.status)

    def _repair(self, cause: Cause) -> None:
        self.panes.attention.chosen.emit()
        if cause.lead.action and [chosen.key for chosen in self.panes.attention.selected()] == [cause.key]:
            self.act(cause.lead.action)
        elif self.shown and self.shown.snapshot.settings.folders.ledger in cause.paths:
            self.approve()

    def acknowledge(self) -> None:
        def save(note: str, seconds: float) -> None:
            in_background(
                self,
                partial(acknowledge, self.site, key, note, seconds),
                lambda _: self.live.refresh(),
                self.report_error,
            )

        if cause := self.selection.cause:
            key = cause.key
            AcknowledgeDialog(self, cause, save)

    def report_error(self, error: HandoffError) -> None:
        self.remark.tell("critical", str(error))

    def edit_settings(self) -> None:
        # Settings that cannot be read say nothing, so they may be mended even where they once said read-only.
        is_broken = isinstance(self.outage, BadInput) and not self._read_only
        SettingsDialog(self, self.site, is_broken or not self.why_read_only(), self._settings_saved)

    def edit_arrivals(self) -> None:
        ArrivalsDialog(self, self.site, not self.why_read_only(), self._settings_saved)

    def _settings_saved(self, where: str) -> None:
        self.remark.mention(self.tr("Saved {path}").format(path=where))
        self.live.refresh(thorough=True)

    def _offer_settings(self) -> None:
        """Once, for a folder that has no settings."""
        if not self._has_proposed:
            self._has_proposed = True
            in_background(self, partial(proposal_if_unset, self.site), self._show_proposal, lambda _: None)

    def _show_proposal(self, proposal: Proposal | None) -> None:
        if not proposal or not (proposal.values or proposal.questions):
            return
        if isinstance(self.outage, NotASite) and proposal.values:
            self.edit_settings()
        elif self.shown and self.remark.isHidden():
            words = self.tr("This folder has conventions of its own, and may be misread until they are set.")
            self.remark.tell("warning", words, [(self.tr("Review settings…"), self.edit_settings)])
