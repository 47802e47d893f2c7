"""What every ledger must do."""

import threading
from concurrent.futures import ThreadPoolExecutor

from handoff_gui.core import migrate
from handoff_gui.core.ledger.base import NEW, Event, Record, digest_of
from handoff_gui.core.ledger.homes import ledger_of
from handoff_gui.monitor.actions import Answers, Choice, apply
from tests.benchmarks.ledgers import contend
from tests.databases import HOMES, on
from tests.sites import Folder

pytestmark = on(*HOMES)
KEYS = [
    "a",
    "A",
    "x/1",
    "x_1",
    "x\\1",
    "a ",
    "طلب",
    "it's; --",
    "%s?",
    "\0",
    "\ud800",
    "k" * 999,
]


def test_a_key_keeps_its_records_in_order(ready):
    ledger, state = ledger_of(ready.site()), NEW
    assert ledger.state("k") == NEW
    for event in (Event.STARTED, Event.FAILED, Event.STARTED, Event.DONE, Event.REOPENED):
        record = Record(event, "k", note="two\nlines\u2028é")
        assert ledger.append(state, record)
        state = state.after(record)
        assert ledger_of(ready.site()).state("k") == state
    assert (state.attempts, state.done, state.unfinished) == (2, None, None)


def test_different_keys_are_never_confused(ready):
    ledger = ledger_of(ready.site())
    for key in KEYS:
        assert ledger.state(key) == NEW
        done = Record(Event.DONE, key)
        assert ledger.append(NEW, done)
        ledger.announce(done)
    assert [state.done.key for state in ledger.states(KEYS)] == KEYS
    assert {digest for digest, _ in ledger.export()} == set(map(digest_of, KEYS))


def test_many_keys_are_answered_in_order(ready):
    ledger, keys = ledger_of(ready.site()), [str(number) for number in range(1201)]
    for key in keys[::100]:
        ledger.append(NEW, Record(Event.DONE, key))
    assert [key for key, state in zip(keys, ledger.states(keys), strict=True) if state.done] == keys[::100]


def test_of_eight_rivals_who_saw_one_state_one_wins(ready):
    ledgers, together = [ledger_of(ready.site()) for _ in range(8)], threading.Barrier(8)

    def rival(number):
        seen = ledgers[number].state("k")
        together.wait()
        return ledgers[number].append(seen, Record(Event.FAILED, "k", who=str(number)))

    with ThreadPoolExecutor(8) as pool:
        for _ in range(10):
            won = list(pool.map(rival, range(8)))
            assert (sum(won), ledgers[0].state("k").last.who) == (1, str(won.index(True)))


def test_contending_attempts_run_each_key_once_where_check_then_act_repeats(ready):
    assert contend(ready.root, naive=False, rivals=3, keys=20)[:2] == (20, 0)
    assert contend(ready.root, naive=True, rivals=3, keys=20).repeats > 0


def test_a_worker_skips_duplicates_and_fails_conflicts(ready):
    for name, body in (("a.csv", b"1"), ("b.csv", b"1"), ("c.csv", b"2")):
        ready.publish(name, body, key="k")
        assert ready.drain() == ["a.csv"][: name == "a.csv"]
    assert (ready.names("archive"), ready.names("error")) == (["a.csv", "b.csv"], ["c.csv"])
    assert "key-conflict" in ready.codes()


def test_a_doubt_is_shown_and_the_later_of_two_decisions_loses_politely(ready):
    ready.publish("a.csv", key="k")
    ready.dead_worker(started=["a.csv"])
    assert "in-doubt" in ready.codes()
    first, second = ready.plan("reclaim", "processing"), ready.plan("reclaim", "processing")
    assert not apply(first, Answers(in_doubt=Choice.DONE)).refused
    assert "newer record" in str(apply(second, Answers(in_doubt=Choice.RERUN)).refused[0].error)
    assert (ready.names("archive"), ready.drain(), ready.codes()) == (["a.csv"], [], set())


def test_replay_reopens_a_key(ready):
    ready.publish("a.csv", key="k")
    ready.drain()
    ready.act("replay", "archive", reason="restored")
    assert ready.drain() == ["a.csv"]


def test_two_sites_that_name_one_ledger_keep_their_keys_apart(ready, ledger_url, tmp_path):
    other = Folder(tmp_path / "other" / "site")
    other.use_ledger(ledger_url)
    migrate(other)
    for site in (ready, other):
        site.publish("a.csv", key="tonight")
        assert site.drain() == ["a.csv"]
