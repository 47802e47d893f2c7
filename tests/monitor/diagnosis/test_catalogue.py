import json

import pytest

from handoff_gui import resources
from handoff_gui.core.codes import Code
from handoff_gui.core.site.conventions import FAILURE_NOTE
from handoff_gui.monitor.diagnosis.catalogue import PROBLEMS, runbook_entry
from handoff_gui.monitor.diagnosis.states import STATES, State, passing_state


@pytest.mark.parametrize("code", Code)
def test_every_code_has_a_label_something_to_do_and_a_runbook_entry(code):
    kind = PROBLEMS[code]
    assert kind.label
    assert kind.advice or kind.action
    assert f"**{kind.label}**" in runbook_entry(resources.runbook(), code)


def test_the_catalogue_is_worst_first():
    severities = [kind.severity for kind in PROBLEMS.values()]
    assert severities == sorted(severities)


@pytest.mark.parametrize("state", State)
def test_every_state_has_a_label_and_an_icon(state):
    assert STATES[state].label
    assert resources.text(f"icons/{STATES[state].icon}.svg")


def test_what_is_set_aside_reads_as_quarantined(folder):
    folder.bundle("incoming/a.csv")
    folder.put("incoming/b.part")
    folder.act("quarantine", "incoming")
    snapshot = folder.status().snapshot
    assert [passing_state(snapshot, item) for item in snapshot.items["quarantine"]] == [State.QUARANTINED] * 2


@pytest.mark.parametrize("stored", ["from-the-future", "", "backlog"])
def test_a_failure_whose_note_has_a_strange_code_is_a_plain_failure(folder, stored):
    folder.fail("a.csv")
    note = folder.find("error", "a.csv" + FAILURE_NOTE)
    folder.put(note, json.dumps({"cause": "it broke", "code": stored}))
    (problem,) = folder.status().problems
    assert (problem.code, problem.action, problem.message) == ("failed", "retry", "a.csv failed: it broke")
