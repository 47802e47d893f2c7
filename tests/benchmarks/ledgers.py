"""Ten processes each try the same 100 keys at the same moments, on every ledger, and again with check-then-act.

.ci/postgres python -m tests.benchmarks.ledgers
"""

import multiprocessing
import statistics
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from handoff_gui.core import Site, migrate
from handoff_gui.core.ledger.base import Event, Record
from handoff_gui.core.ledger.homes import ledger_of
from tests import databases
from tests.sites import Folder

HANDLER_SECONDS = 0.005


class Result(NamedTuple):
    keys_run: int
    repeats: int
    p95: float


def _attempt(ledger, key, naive):
    """Returns the seconds spent in the handler, if it ran."""
    seen = ledger.state(key)
    if seen.done or seen.unfinished:
        return 0
    if not naive:
        if not ledger.append(seen, start := Record(Event.STARTED, key)):
            return 0
        seen = seen.after(start)
    started = time.perf_counter()
    time.sleep(HANDLER_SECONDS)
    handled = time.perf_counter() - started
    ledger.append(seen, Record(Event.DONE, key))
    return handled


def _rival(root, naive, keys, together, results):
    ledger, attempts = ledger_of(Site(root)), []
    ledger.require_ready()
    for number in range(keys):
        together.wait()
        started = time.perf_counter()
        handled = _attempt(ledger, f"{naive}-{number}", naive)
        attempts.append((number, bool(handled), time.perf_counter() - started - handled))
    results.put(attempts)


def contend(root, naive, rivals=10, keys=100):
    context = multiprocessing.get_context("spawn")
    together, results = context.Barrier(rivals), context.Queue()
    processes = [context.Process(target=_rival, args=(root, naive, keys, together, results)) for _ in range(rivals)]
    for process in processes:
        process.start()
    attempts = [attempt for _ in processes for attempt in results.get(timeout=100)]
    for process in processes:
        process.join()
    runs = [number for number, ran, _ in attempts if ran]
    p95 = statistics.quantiles([seconds for *_, seconds in attempts], n=20)[-1]
    return Result(len(set(runs)), len(runs) - len(set(runs)), p95)


def main():
    print("| Ledger | Keys run | Repeats | 95th percentile | Check-then-act: repeats | 95th percentile |")
    for home in databases.HOMES[: 3 if databases.SERVER else 2]:
        with tempfile.TemporaryDirectory() as scratch, databases.scratch_ledger(home, Path(scratch)) as url:
            (folder := Folder(Path(scratch, "site"))).use_ledger(url)
            migrate(folder)
            ours, naive = contend(folder.root, naive=False), contend(folder.root, naive=True)
        figures = (
            home,
            ours.keys_run,
            ours.repeats,
            f"{ours.p95 * 1e3:.1f} ms",
            naive.repeats,
            f"{naive.p95 * 1e3:.1f} ms",
        )
        print("| " + " | ".join(map(str, figures)) + " |")


if __name__ == "__main__":
    main()
