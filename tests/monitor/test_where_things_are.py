import pytest

from handoff_gui.core import Site
from handoff_gui.core.errors import NotSetUp
from handoff_gui.core.files.disk import Disk
from handoff_gui.core.files.entry import Space
from handoff_gui.monitor.actions import Choice
from tests.sites import BODY, HOUR, confirm_guess, handoff


@pytest.fixture
def theirs(folder):
    (folder / "incoming").rmdir()
    for path in ("In/stuck.csv", "Done/old.csv", "Error/bad.csv"):
        folder.put(path)
    return folder


@pytest.fixture
def elsewhere(folder, tmp_path):
    """A site whose error folder is outside it."""
    (tmp_path / "other").mkdir()
    (tmp_path / "other/a.csv").write_bytes(BODY)
    (tmp_path / "other/a.csv.done").touch()
    folder.put("handoff.toml", f"[folders]\nerror = '{tmp_path / 'other'}'\n")
    return folder


def problems(folder, later=2 * HOUR):
    return {(problem.code, path) for problem in folder.status(later=later).problems for path in problem.paths}


def test_a_guessed_site_is_read_but_nothing_moves_until_it_is_confirmed(theirs):
    before = theirs.picture()
    assert {("not-set-up", "."), ("failed", "Error/bad.csv")} <= problems(theirs)
    with pytest.raises(NotSetUp):
        theirs.act("retry", "Error")
    assert theirs.picture() == before
    confirm_guess(theirs)
    assert theirs.act("retry", "Error").exit_code == 0
    assert theirs.files("In") == ["bad.csv", "stuck.csv"]
    assert not (theirs / "incoming").exists()


def test_files_like_the_sites_in_a_folder_that_is_no_stage_are_reported(folder):
    folder.bundle("archive/orders-1.csv")
    folder.bundle("hold/orders-2.csv")
    folder.put("manuals/guide.pdf")
    assert problems(folder) == {("unread-folder", "hold")}
    assert [each.path for each in folder.status().snapshot.not_read] == ["hold", "manuals"]
    folder.put("handoff.toml", "[folders]\nignore = ['hold']\n")
    assert problems(folder) == set()


def test_a_pickup_folders_backlog_names_the_contact_and_no_worker(folder):
    folder.put("handoff.toml", "[job]\ncontact = 'the bank'\n")
    folder.bundle("incoming/a.csv")
    (problem,) = folder.status(later=2 * HOUR).problems
    assert "nobody has collected it" in problem.message
    assert "the bank" in problem.message + problem.advice


def test_a_date_folder_is_a_folder_and_a_partners_is_one_once_it_is_confirmed(folder):
    folder.bundle("incoming/2027/01/04/a.csv")
    folder.bundle("incoming/acme/2027/01/04/b.csv")
    assert {problem.action for problem in folder.status().problems} == {None}
    assert folder.drain() == ["a.csv"]
    confirm_guess(folder)
    assert folder.drain() == ["b.csv"]


@pytest.mark.parametrize(
    ("free", "free_files", "codes"),
    [(50 << 30, 10**6, set()), (10 << 20, 10**6, {"disk-low"}), (50 << 30, 10, {"disk-low"})],
)
def test_a_disk_with_no_room_is_reported(folder, monkeypatch, free, free_files, codes):
    space = Space(total=1 << 41, free=free, total_files=10**7, free_files=free_files)
    monkeypatch.setattr(Disk, "space", lambda self, path: space)
    assert folder.codes() == codes


@pytest.mark.parametrize(("ending", "action"), [(".failed", "retry"), (".processing", "reclaim")])
def test_a_repair_takes_the_state_off_the_name(folder, ending, action):
    folder.put("handoff.toml", "[files]\ncomplete_when = 'renamed'\n")
    folder.put(f"incoming/a.csv{ending}")
    assert folder.codes(later=2 * HOUR)
    assert folder.act(action, f"incoming/a.csv{ending}", in_doubt=Choice.RERUN, reason="stopped").exit_code == 0
    assert folder.files("incoming") == ["a.csv"]


def test_a_stage_outside_the_site_is_read_only_once_it_is_approved(elsewhere):
    assert elsewhere.codes() == {"unreachable"}
    assert handoff("approve", elsewhere, "--yes").returncode == 0
    assert elsewhere.codes() == {"failed"}


def test_retry_across_volumes_copies_and_keeps_the_original(elsewhere, tmp_path):
    handoff("approve", elsewhere, "--yes")
    (problem,) = elsewhere.status().problems
    assert Site(elsewhere.root).layout.other_volumes
    assert elsewhere.act("retry", *problem.paths).exit_code == 0
    assert elsewhere.files("incoming") == ["a.csv", "a.csv.done"]
    assert [path.read_bytes() for path in (tmp_path / "other/.handoff/moved").rglob("a.csv")] == [BODY]
    assert elsewhere.codes() == set()


def test_a_copy_across_volumes_that_was_cut_off_is_in_doubt(elsewhere, monkeypatch):
    handoff("approve", elsewhere, "--yes")
    (problem,) = elsewhere.status().problems
    move = Disk.move

    def cut_off(self, source, target, **options):
        if "/moved/" in target:
            raise KeyboardInterrupt
        return move(self, source, target, **options)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Disk, "move", cut_off)
        elsewhere.act("retry", *problem.paths)
    assert "in-doubt" in elsewhere.codes()
