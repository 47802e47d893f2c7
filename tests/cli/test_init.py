import pytest

from tests.sites import Folder, handoff


@pytest.fixture
def unfamiliar(folder):
    (folder / "incoming").rmdir()
    for path in ("Inbox/a.csv", "work/w1/b.csv", "done/2026/c.csv", "failed/d.csv"):
        folder.put(path)
        folder.put(f"{path}.complete", b"")
    return folder


def test_init_creates_a_new_site(tmp_path):
    assert handoff("init", tmp_path / "new").returncode == 0
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == [
        ".handoff",
        "archive",
        "error",
        "incoming",
        "processing",
        "quarantine",
    ]
    assert Folder(tmp_path / "new").codes() == set()


def test_an_ambiguity_is_asked_about_and_never_guessed(unfamiliar):
    run = handoff("init", unfamiliar)
    assert (run.returncode, "--answer complete=ready|finished|payload" in run.stderr) == (2, True)
    assert not (unfamiliar / "handoff.toml").exists()


def test_init_previews_and_saves_what_it_found_and_was_told(unfamiliar):
    run = handoff("init", unfamiliar, input="ready\ny\n")
    assert "Inbox/a.csv: ready" in run.stdout
    assert list(unfamiliar.status().counts.values()) == [1, 1, 1, 1, 0]


def test_settings_can_stay_on_the_operators_machine(unfamiliar):
    before = unfamiliar.picture()
    assert handoff("status", unfamiliar).returncode == 1
    assert handoff("init", unfamiliar, "--local", "--yes", "--answer", "complete=ready").returncode == 0
    assert "incoming 1  processing 1  archive 1  error 1" in handoff("status", unfamiliar).stdout
    assert unfamiliar.picture() == before


def test_two_candidates_senders_folders_and_no_markers_are_each_a_question(folder):
    (folder / "incoming").rmdir()
    for path in ("in/acme/a.csv", "drop/b.txt"):
        folder.put(path)
    answers = ["--answer", "incoming=in", "--answer", "subfolders=senders", "--answer", "completion=renamed"]
    assert handoff("init", folder, "--yes", *answers).returncode == 0
    assert folder.drain() == ["a.csv"]
