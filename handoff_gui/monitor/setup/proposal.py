"""Propose settings for an unfamiliar folder from what is in it. What could mean two things becomes a question."""

import os
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from handoff_gui.core.bundles.grouping import Group, folder_marker, group
from handoff_gui.core.errors import BadInput, Denied, Missing
from handoff_gui.core.files.entry import Entry, Kind
from handoff_gui.core.site.conventions import Conventions
from handoff_gui.core.site.paths import Stage
from handoff_gui.core.site.settings import Files
from handoff_gui.core.site.site import Site

from .settings_text import with_proposal

_OTHER_NAMES = {
    Stage.INCOMING: "inbox in input inbound drop upload uploads import new pending queue "
    "eingang entrada 受信 入力 受付 الوارد وارد",
    Stage.PROCESSING: "work working inprogress inwork wip busy running inflight "
    "verarbeitung 処理中 作業中 作業 المعالجة قيدالمعالجة",
    Stage.ARCHIVE: "done processed archived archives complete completed success finished "
    "archiv erledigt 完了 処理済 処理済み 保管 الأرشيف أرشيف",
    Stage.ERROR: "failed errors fail failure failures err rejected bad fehler エラー 失敗 الأخطاء أخطاء خطأ",
    Stage.QUARANTINE: "hold parked 隔離 الحجر",
}
_SAMPLED_ENTRIES = 3000
_SAMPLED_FOLDERS = 5
_TINY = 4096


@dataclass(frozen=True)
class Option:
    name: str
    meaning: str
    values: Mapping[str, object] = field(default_factory=dict)
    """By dotted key."""


@dataclass(frozen=True)
class Question:
    name: str
    text: str
    options: tuple[Option, ...]


@dataclass
class Proposal:
    values: dict[str, object] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)
    answers: Mapping[str, str] = field(default_factory=dict)
    is_empty_folder: bool = False

    @property
    def open_questions(self) -> list[Question]:
        return [question for question in self.questions if question.name not in self.answers]

    @property
    def text(self) -> str:
        return with_proposal("", self.values)

    def ask(self, question: Question) -> None:
        self.questions.append(question)
        if (answer := self.answers.get(question.name)) is None:
            return
        if not (chosen := next((option for option in question.options if option.name == answer), None)):
            allowed = ", ".join(option.name for option in question.options)
            raise BadInput(f"{answer!r} does not answer {question.name}; allowed: {allowed}.")
        for key, value in chosen.values.items():
            earlier = self.values.get(key)
            self.values[key] = earlier + value if isinstance(earlier, list) and isinstance(value, list) else value


def propose(site: Site, answers: Mapping[str, str] | None = None) -> Proposal:
    """An answer can raise further questions, so call this again with each."""
    conventions = Conventions(Files())
    entries = [entry for entry in site.disk.list("") if not conventions.is_clutter(entry.name)]
    proposal = Proposal(answers=answers or {}, is_empty_folder=not entries)
    stages = _name_stages(proposal, sorted(entry.name for entry in entries if entry.kind is Kind.FOLDER))
    if Stage.INCOMING in stages:
        samples = {stage: _sample(site, folder, conventions) for stage, folder in stages.items()}
        _ask_about_senders(proposal, samples[Stage.INCOMING], stages[Stage.INCOMING])
        groups = [
            found
            for sample in samples.values()
            for entries in sample.values()
            for found in group(entries, conventions, finished=True).groups
        ]
        _ask_about_markers(proposal, groups)
    return proposal


def proposal_if_unset(site: Site) -> Proposal | None:
    return None if site.layout.settings_entry else propose(site)


def _name_stages(proposal: Proposal, folders: list[str]) -> dict[Stage, str]:
    def plain(name: str) -> str:
        return "".join(filter(str.isalpha, name.lower()))

    stages = {stage: name for stage in Stage for name in folders if name.lower() == stage}
    known = {word for stage, words in _OTHER_NAMES.items() for word in (stage, *words.split())} | {"ledger", "locks"}
    for stage, words in _OTHER_NAMES.items():
        free = [name for name in folders if name not in stages.values()]
        likely = [name for name in free if plain(name) in (stage, *words.split())]
        if stage in stages:
            continue
        # With `incoming` under its usual name, other folders are not suspected of being stages.
        is_unfamiliar = stage is not Stage.QUARANTINE and stages.get(Stage.INCOMING, "").lower() != Stage.INCOMING
        unknown = [name for name in free if is_unfamiliar and plain(name) not in known and not name.startswith(".")]
        if len(likely) == 1:
            proposal.values[f"folders.{stage}"] = likely[0]
        elif choices := likely or unknown:
            options = [Option(name, name, {f"folders.{stage}": name}) for name in choices[:30]]
            text = f"Which folder is the {stage} stage?"
            proposal.ask(Question(stage, text, (*options, Option("none", "None of these"))))
        if name := proposal.values.get(f"folders.{stage}"):
            stages[stage] = str(name)
    return stages


def _sample(site: Site, stage: str, conventions: Conventions) -> dict[str, list[Entry]]:
    """The beginnings of the listings of a stage's folder and of a few beneath it that are not bundles."""
    listings: dict[str, list[Entry]] = {}
    pending = [stage]
    for _ in range(_SAMPLED_FOLDERS + 1):
        with suppress(Missing, Denied, IndexError):
            entries = site.disk.scan(folder := pending.pop(0), lambda found: list(islice(found, _SAMPLED_ENTRIES)))
            if folder == stage or not folder_marker(entries, conventions):
                listings[folder] = entries
                pending += sorted((entry.path for entry in group(entries, conventions).folders), reverse=True)
    return listings


def _ask_about_senders(proposal: Proposal, sample: dict[str, list[Entry]], incoming: str) -> None:
    unmarked = [folder for folder in sample if folder != incoming]
    if unmarked:
        options = (
            Option("senders", "Each belongs to one sender", {"folders.per_sender": True}),
            Option("bundles", "Each is one delivery, complete once it has a manifest"),
        )
        proposal.ask(Question("subfolders", f"What are the folders in {incoming}, such as {unmarked[0]}?", options))


def _ask_about_markers(proposal: Proposal, groups: list[Group]) -> None:
    loose = {
        found.payload.path.lower(): found.payload
        for found in groups
        if found.payload and not (found.marker or found.temp)
    }
    stems = Counter(os.path.splitext(path)[0] for path in loose)
    endings: Counter[str] = Counter()
    for path, entry in loose.items():
        stem, ending = os.path.splitext(path)
        beside = stem in loose or (stems[stem] > 1 and entry.size == 0)
        if ending and ((beside and entry.size <= _TINY) or ending == ".complete"):
            endings[ending] += 1
    for ending, _ in endings.most_common(3):
        options = (
            Option("ready", "The file beside it is ready to be processed", {"files.markers": [f"*{ending}"]}),
            Option("finished", "It records finished work; ignore it", {"files.ignore": [f"*{ending}"]}),
            Option("payload", "It is a payload like any other"),
        )
        proposal.ask(Question(ending.lstrip("."), f"What does a file ending in {ending} mean here?", options))
    waiting_on_endings = any(ending.lstrip(".") not in proposal.answers for ending, _ in endings.most_common(3))
    if loose and not (
        any(found.marker for found in groups) or "files.markers" in proposal.values or waiting_on_endings
    ):
        options = (
            Option("marked", "They write a marker, which the worker deletes"),
            Option("renamed", "They rename a finished file into place", {"files.complete_when": "renamed"}),
            Option("unknown", "They write straight to the final name", {"files.complete_when": "unknown"}),
        )
        proposal.ask(
            Question("completion", "No file here has a marker. How do senders show that one is complete?", options)
        )
