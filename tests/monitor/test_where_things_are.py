import pytest

from handoff_gui.core import Site
from handoff_gui.core.errors import NotSetUp
from handoff_gui.core.files.disk import Disk
from handoff_gui.core.files.entry import Space
from handoff_gui.monitor.actions import Choice
from handoff_gui.monitor.actions.reclaim import STAMPED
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


def build(folder, paths):
    (folder / "incoming").rmdir()
    for path in paths.split():
        if path.endswith("/"):
            (folder / path).mkdir(parents=True)
        else:
            folder.put(path)
    handoff("init", folder, "--yes")


@pytest.mark.parametrize(
    "paths",
    [
        "inbox/ sent/a.edi toAny/stuck.edi",
        "inbox/ sent/a.csv toAny/error/bad.csv",
        "inbox/ sent/a.csv outbox/stuck.csv",
        "pendingMDN3/ sent/a.csv toAny/stuck.csv",
        "Input/ ProcessingSuccess/a.zip UploadSuccess/stuck.zip",
        "incoming/ archive/3f2b8c1e-7a4d-4e0b-9c55-1d2e3f4a5b6c.xml hold/aa2b8c1e-7a4d-4e0b-9c55-1d2e3f4a5bff.xml",
    ],
)
def test_the_safest_answers_never_turn_a_stuck_file_green(folder, paths):
    build(folder, paths)
    assert {code for code, _ in problems(folder)} & {"not-set-up", "unread-folder"}


@pytest.mark.parametrize(
    "paths",
    [
        "in/ done/orders-1.csv lookup/customers.csv out/orders-2.csv",
        "incoming/ archive/a.edi backup/notes.txt",
        "a.log.COMPLETED .flumespool/main.meta",
    ],
)
def test_a_healthy_site_with_other_folders_is_green(folder, paths):
    build(folder, paths)
    assert problems(folder) == set()


@pytest.mark.parametrize(
    ("paths", "action", "home"),
    [
        ("in/ error/f.zip error/f.zip.Status", "retry", "in/f.zip"),
        ("in/ error/f.csv_20270104110000456 error/error_f.csv", "retry", "in/f.csv"),
        ("in/ error/f.csv error/f.csv.err.txt error/f_error.txt", "retry", "in/f.csv"),
        ("in/ error/f.csv.20270104145354.failed", "retry", "in/f.csv"),
        ("outbox/ sent/a.edi error/f.edi", "retry", "outbox/f.edi"),
        ("in/ work/f.hl7_2027-01-04_11.00.00.456", "reclaim", "in/f.hl7"),
    ],
)
def test_a_repair_returns_the_payload_alone_as_it_arrived(folder, paths, action, home):
    build(folder, paths)
    source = paths.split()[-1].split("/")[0]
    assert folder.act(action, source, in_doubt=Choice.RERUN, reason="stopped").exit_code == 0
    assert ["/".join([home.split("/")[0], name]) for name in folder.files(home.split("/")[0])] == [home]


def test_settings_decide_what_an_ending_means(folder):
    folder.put("handoff.toml", "[files]\ncomplete_when = 'renamed'\nstate_endings = false\nclaimed = ['*.BTS-WIP']\n")
    folder.put("incoming/a.csv.sent")
    folder.put("incoming/b.xml.BTS-WIP")
    assert folder.drain() == ["a.csv.sent"]
    assert problems(folder) == {("abandoned-claim", "incoming/b.xml.BTS-WIP")}


def test_a_report_with_no_file_is_never_retried(folder):
    folder.bundle("error/a.csv")
    for name in ("a.csv.error.log", "import.log", "gone.csv.err"):
        folder.put(f"error/{name}", "HTTP 503")
    actions = {problem.action: sorted(problem.paths) for problem in folder.status().problems}
    assert actions == {"retry": ["error/a.csv"], "quarantine": ["error/gone.csv.err", "error/import.log"]}
    folder.act("retry", "error")
    assert folder.drain() == ["a.csv"]


@pytest.mark.parametrize(("setting", "name"), [("[]", "20270104-110000_f.xml"), ("['########-??????_']", "f.xml")])
def test_a_time_before_the_name_is_warned_of_until_the_settings_say_whose_it_is(folder, setting, name):
    folder.put("handoff.toml", f"[files]\ncomplete_when = 'unknown'\nadded_prefixes = {setting}\n")
    folder.put("error/20270104-110000_f.xml")
    (step,) = folder.plan("retry", "error").steps
    assert (STAMPED in step.warnings) == (name != "f.xml")
    folder.act("retry", "error")
    assert folder.files("incoming") == [name]


def test_vouching_drops_an_old_marker_but_none_of_the_files_under_it(folder):
    folder.put("incoming/o.done", {"idempotencyKey": "old"}, age=HOUR)
    folder.put("incoming/o.csv")
    folder.put("incoming/o.csv.sha256", "0" * 64 + "  o.csv\n", age=HOUR)
    folder.put("incoming/o.xml")
    assert folder.act("vouch", "incoming/o.csv", reason="both are whole").exit_code == 0
    assert folder.files("incoming") == ["o.csv", "o.done", "o.xml"]
