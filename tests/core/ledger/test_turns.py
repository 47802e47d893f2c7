"""A copy of a site never makes the original skip a key, and a site that loses `ledger/` forgets none."""

import os
import shutil
import sys

import pytest

from handoff_gui.core import BadInput, LeaseHeld, migrate, work
from handoff_gui.core.basics.environment import Identity
from handoff_gui.core.ledger import turns
from handoff_gui.core.ledger.homes import ledger_of
from handoff_gui.core.ledger.turns import OtherFolder, Turns
from tests.core.ledger.test_migration import resend
from tests.databases import on, sql
from tests.sites import Folder, handoff

pytestmark = on("sqlite", "postgres")


@pytest.fixture
def used(ready):
    resend(ready, "old")
    return ready


@pytest.fixture
def perfect_copies(monkeypatch):
    """As of a cloned disk: nothing about the files says which is the original."""
    monkeypatch.setattr(Turns, "_looks_copied", lambda *_: False)


def copy_of(folder, name="test/site"):
    return Folder(shutil.copytree(folder, folder.root.parent / name))


def as_released(folder, url):
    shutil.rmtree(folder / ".handoff/ledger")
    sql(url, "DELETE FROM handoff_sites WHERE name != 'site'")
    sql(url, """UPDATE handoff_keys SET history = replace(history, ', "turn": 2', '')""")


def test_a_worker_on_a_copy_is_refused_and_the_original_runs_the_key(used):
    copy = copy_of(used)
    with pytest.raises(OtherFolder, match="--separate"):
        resend(copy, "new")
    assert (copy.codes(), copy.names("incoming")) == ({"ledger-changed"}, ["new.csv"])
    assert (resend(used, "old", "new"), used.codes()) == (["new.csv"], set())


@pytest.mark.skipif(sys.platform == "win32", reason="under Wine, a file's times do not show that it was copied")
def test_a_copy_on_a_share_is_given_away_by_its_times(used, monkeypatch):
    monkeypatch.setattr(turns, "is_remote", lambda path: True)
    resend(used, "a")
    copy = copy_of(used)
    for path in copy.files(".handoff/ledger/turns"):
        copy.age(f".handoff/ledger/turns/{path}", 60)  # as if they had been written a while before the copy
    assert (copy.codes(), used.codes()) == ({"ledger-changed"}, set())


def test_an_operator_on_a_copy_cannot_mark_a_key_done(used):
    used.fail("a.csv")
    result = handoff("handled", copy_of(used), "error", "--reason", "only a test", "--yes")
    assert result.returncode and "--separate" in result.stdout + result.stderr
    assert not ledger_of(used.site()).state("key-a.csv").done


def test_a_perfect_copy_is_refused_once_the_original_has_written(used, perfect_copies):
    copy = copy_of(used)
    resend(used, "a")
    with pytest.raises(OtherFolder):
        resend(copy, "b")
    assert resend(used, "b") == ["b.csv"]


@pytest.mark.parametrize("released", [False, True])
def test_where_a_perfect_copy_wrote_first_the_original_says_so_and_can_shed_its_keys(
    used, ledger_url, perfect_copies, released
):
    if released:
        as_released(used, ledger_url)
    copy = copy_of(used)
    resend(copy, "new")
    with pytest.raises(OtherFolder):
        resend(used, "old", "new")
    assert used.codes() == {"ledger-changed"}
    assert (migrate(used, separate=True), used.drain(), used.codes()) == (1, ["new.csv"], set())


def test_a_running_worker_stops_before_it_skips_a_key_that_a_copy_has_finished(used, perfect_copies):
    def meanwhile(job):
        copy = copy_of(used)
        shutil.rmtree(copy / "processing")
        assert resend(copy, "new") == ["new.csv"]
        used.publish("new.csv", key="new")

    used.publish("first.csv")
    with pytest.raises(OtherFolder):
        used.drain(meanwhile)
    assert used.names("archive") == ["first.csv", "old.csv"]
    migrate(used, separate=True)
    assert used.drain() == ["new.csv"]


@pytest.mark.parametrize("own_ledger", [None, "", "sqlite:///test.db"])
def test_a_separated_copy_keeps_what_it_knew_and_shares_nothing_more(used, own_ledger):
    copy = copy_of(used)
    resend(used, "theirs")
    if own_ledger is not None:
        copy.use_ledger(own_ledger)
    assert "Carried over 1 key" in handoff("migrate", copy, "--separate").stdout
    assert sorted(resend(copy, "old", "theirs", "new")) == ["new.csv", "theirs.csv"]
    assert (resend(used, "new"), used.codes(), copy.codes()) == (["new.csv"], set(), set())


def test_a_copy_that_cannot_reach_the_old_ledger_can_begin_without_keys(used, ledger_url):
    copy = copy_of(used)
    sql(ledger_url, "DROP TABLE handoff_keys")
    copy.use_ledger("")
    assert (migrate(copy, separate=True, without_keys=True), resend(copy, "old")) == (0, ["old.csv"])


def test_a_copied_lease_holds_up_a_separation_only_until_it_is_stale(used):
    used.publish("a.csv")
    run = used.dead_worker()
    copy = copy_of(used)
    os.utime(copy / run.lease_path)
    with pytest.raises(LeaseHeld, match="stale"):
        migrate(copy, separate=True)
    copy.age(run.lease_path, 3600)
    migrate(copy, separate=True)
    assert copy.drain() == ["a.csv"]


def test_a_restored_site_keeps_all_keys_once_it_is_declared_and_the_old_folder_is_refused(used):
    backup = copy_of(used)
    resend(used, "later")
    assert backup.codes() == {"ledger-changed"}
    migrate(backup, relocated=True)
    assert resend(backup, "old", "later", "new") == ["new.csv"]
    assert (backup.codes(), used.codes()) == (set(), {"ledger-changed"})


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_the_same_folder_raises_no_alarm_after_a_rename_a_chmod_or_through_another_path(used, ledger_url, tmp_path):
    renamed = Folder(used.root.rename(tmp_path / "renamed"))
    for path in renamed.files():
        (renamed / path).chmod(0o664)
    (tmp_path / "mount").symlink_to(renamed.root)
    mount = Folder(tmp_path / "mount")
    elsewhere = {"identity": Identity("batch", "another-host", 1)} if "postgres" in ledger_url else {}
    mount.publish("a.csv", key="a")
    work(mount.site(**elsewhere), lambda job: None, drain=True)
    assert (resend(renamed, "old", "a", "b"), mount.codes()) == (["b.csv"], set())


def test_an_sqlite_file_inside_the_site_is_copied_along_and_both_go_on(folder, ledger_url):
    folder.use_ledger("sqlite:///ledger.db")
    resend(folder, "old")
    copy = copy_of(folder)
    assert resend(copy, "old", "new") == resend(folder, "old", "new") == ["new.csv"]


def test_only_the_newest_turns_keep_a_file(ready, monkeypatch):
    monkeypatch.setattr(turns, "_FILES_KEPT", 2)
    assert [resend(ready, key) for key in "abcd"] == [[f"{key}.csv"] for key in "abcd"]
    assert len(ready.files(".handoff/ledger/turns")) == 2


@pytest.mark.parametrize("released", [False, True])
def test_removing_the_ledger_folder_forgets_nothing(used, ledger_url, released):
    if released:
        as_released(used, ledger_url)
        assert (used.codes(), used.drain()) == (set(), [])
    homes = used.files("ledger")
    shutil.rmtree(used / "ledger")
    assert (resend(used, "old", "new"), used.files("ledger")) == (["new.csv"], homes)


def test_a_site_that_has_lost_every_record_of_its_ledger_says_so_and_can_take_it_up_again(used, ledger_url):
    as_released(used, ledger_url)
    shutil.rmtree(used / "ledger")
    for attempt in (used.drain, lambda: migrate(used)):
        with pytest.raises(OtherFolder, match="--relocated"):
            attempt()
    assert used.codes() == {"ledger-changed"}
    migrate(used, relocated=True)
    assert (resend(used, "old", "new"), used.codes()) == (["new.csv"], set())


def test_another_site_of_the_same_name_starts_by_itself_if_it_is_new_and_else_when_told(used, ledger_url, tmp_path):
    new, older = Folder(tmp_path / "a/site"), Folder(tmp_path / "b/site")
    older.put("archive/theirs.csv")
    for other in (new, older):
        other.use_ledger(ledger_url)
    assert (resend(new, "old"), older.codes()) == (["old.csv"], {"ledger-changed"})
    migrate(older, separate=True)
    assert resend(older, "old") == ["old.csv"]


@pytest.mark.parametrize("options", [{"relocated": True, "separate": True}, {"without_keys": True}])
def test_options_that_do_not_go_together_are_refused(ready, options):
    with pytest.raises(BadInput, match="separate"):
        migrate(ready, **options)
