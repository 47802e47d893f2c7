"""Changing a site's ledger never forgets a finished key."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest

from handoff_gui.core import BadInput, LeaseHeld, StorageError, migrate
from handoff_gui.core.ledger.base import NEW, Event, Record
from handoff_gui.core.ledger.homes import ledger_of
from handoff_gui.monitor.actions import Answers, apply
from tests.databases import approved, on, sql
from tests.faults.taps import Died, Dying
from tests.sites import Folder, handoff

pytestmark = on("sqlite", "postgres")


def resend(folder, *keys):
    for key in keys:
        folder.publish(f"{key}.csv", key=key)
    return folder.drain()


def test_a_new_site_takes_up_its_ledger_by_itself_however_many_workers_start_at_once(folder, ledger_url):
    folder.use_ledger(ledger_url)
    for number in range(12):
        folder.publish(f"{number}.csv", key="k")
    assert folder.codes() == set()
    with ThreadPoolExecutor(4) as pool:
        ran = [name for names in pool.map(lambda _: folder.drain(), range(4)) for name in names]
    assert (len(ran), sql(ledger_url, "SELECT key, state FROM handoff_keys")) == (1, [("k", "done")])


def test_workers_refuse_to_start_until_the_keys_are_carried_over(folder, ledger_url):
    resend(folder, "ours")
    folder.put("ledger/theirs.processed", "")
    ledger_of(folder.site()).append(NEW, Record(Event.STARTED, "doubtful"))
    folder.use_ledger(ledger_url)
    with pytest.raises(BadInput, match="handoff migrate"):
        folder.drain()
    assert (folder.codes(), folder.files("processing")) == ({"ledger-changed"}, [])
    assert "Carried over 3 keys" in handoff("migrate", folder).stdout
    assert folder.codes() == set()
    assert resend(folder, "ours", "theirs", "doubtful", "new") == ["new.csv"]


def test_removing_the_setting_is_a_change_too_and_what_was_reopened_stays_open(folder, ledger_url):
    resend(folder, "replayed")
    folder.use_ledger(ledger_url)
    migrate(folder)
    resend(folder, "later")
    folder.act("replay", folder.find("archive", "replayed.csv"), reason="restored")
    (folder / "handoff.toml").unlink()
    with pytest.raises(BadInput, match="handoff migrate"):
        folder.drain()
    assert migrate(folder) == 2
    assert (folder / "ledger/later.processed").exists()
    assert resend(folder, "later") == ["replayed.csv"]


def test_keys_go_from_one_database_to_another(ready, tmp_path):
    resend(ready, "a")
    ready.use_ledger(f"sqlite:///{tmp_path / 'next.db'}")
    assert (migrate(ready), migrate(ready), resend(ready, "a", "b")) == (1, 0, ["b.csv"])


@pytest.mark.parametrize("back", [False, True])
def test_a_move_that_dies_at_any_step_forgets_nothing_and_is_finished_by_repeating_it(ledger_url, tmp_path, back):
    for step in count():
        folder = Folder(tmp_path / str(step))
        folder.use_ledger(ledger_url if back else "")
        resend(folder, "a")
        folder.use_ledger("" if back else ledger_url)
        site = folder.site()
        site.disk.native = tap = Dying(step)
        with suppress(Died):
            migrate(site)
        with suppress(BadInput):
            assert resend(folder, "a") == []
        migrate(folder.site())
        assert (folder.drain(), folder.names("archive"), folder.codes()) == ([], ["a.csv", "a.csv"], set())
        if not tap.where:
            break


def test_a_worker_that_may_wake_blocks_the_move_and_can_still_be_reclaimed(folder, ledger_url):
    resend(folder, "a")
    folder.publish("b.csv")
    folder.dead_worker()
    folder.use_ledger(ledger_url)
    with pytest.raises(LeaseHeld, match="worker-2"):
        migrate(folder)
    assert not folder.act("reclaim", ".").refused
    assert (migrate(folder), folder.drain()) == (1, ["b.csv"])


def test_a_decision_planned_before_a_move_is_not_lost_in_the_old_ledger(folder, ledger_url):
    folder.fail("a.csv")
    planned = folder.plan("handled", "error")
    folder.use_ledger(ledger_url)
    migrate(folder)
    assert "being moved" in str(apply(planned, Answers("by hand")).refused[0].error)
    assert folder.names("error") == ["a.csv"]


def test_a_database_that_was_emptied_is_not_read_as_nothing_processed(ready, ledger_url):
    resend(ready, "a")
    sql(ledger_url, "DELETE FROM handoff_sites")
    with pytest.raises(StorageError, match="does not hold the keys"):
        resend(ready, "a")
    assert ready.codes() == {"unreachable"}


def test_a_newer_schema_is_refused(ready, ledger_url):
    sql(ledger_url, "UPDATE handoff_schema SET version = 2")
    with pytest.raises(BadInput, match="schema version 2"):
        ready.drain()


def test_relocating_copies_nothing_and_is_refused_for_a_database_without_the_keys(ready, ledger_url, tmp_path):
    resend(ready, "a")
    ready.use_ledger(f"sqlite:///{tmp_path / 'empty.db'}")
    with pytest.raises(StorageError):
        migrate(ready, relocated=True)
    ready.use_ledger(
        ledger_url.replace("/ledger_", "/./ledger_")
        if "sqlite" in ledger_url
        else approved(ledger_url + "?sslmode=allow")
    )
    assert (migrate(ready, relocated=True), resend(ready, "a")) == (0, [])
