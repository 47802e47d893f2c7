"""The processes of the soak. Each notes what it does in an account outside the site."""

import logging
import os
import random
import sys
import time
from collections import Counter, deque
from contextlib import suppress

from handoff_gui.core import HandoffError, LeaseLost, Site, Worker, publishing
from handoff_gui.core.errors import Missing
from handoff_gui.monitor.actions import Answers, Choice, Need, apply, plan
from handoff_gui.monitor.diagnosis.checks import diagnose
from handoff_gui.monitor.scan.scanner import Scanner

ENDINGS = {0: "finished", 10: "fenced workers", 11: "other refusals"}
_LINE = 10
_STRANGERS_SHARE = 20
_FAILING_SHARE = 97
_UNTIDY_SHARE = 7
SIDE_FILE = b"left by a handler"


def body_of(number):
    return b"id\n%09d\n" % number + b"x" * (number % 200)


def number_in(body):
    number = int(body[3:12]) if body[3:12].isdigit() else -1
    return number if body == body_of(number) else None


class Account:
    """One file for each event and role, with one writer at a time. A kill cannot undo a write that has returned."""

    def __init__(self, folder):
        self.folder = folder
        self.writer = ""

    def note(self, event, number):
        with open(self.folder / f"{event}.{self.writer}", "ab", buffering=0) as file:
            file.write(b"%09d\n" % number)

    def count(self, event):
        return sum(os.stat(path).st_size for path in self.folder.glob(f"{event}.*")) // _LINE

    def read(self, event):
        return Counter(int(line) for path in self.folder.glob(f"{event}.*") for line in path.read_bytes().split())


def play(role, number, root, account, options):
    logging.getLogger("handoff").setLevel(logging.ERROR)
    account.writer = f"{role.__name__}{number}"
    try:
        role(Site(root, grace=options.lease), number, account, options)
    except LeaseLost:
        sys.exit(10)
    except HandoffError as error:
        print(f"{account.writer}: {error}", file=sys.stderr)
        time.sleep(0.5)
        sys.exit(11)


def work(site, index, account, options):
    def handler(job):
        number = number_in(job.path.read_bytes())
        if number is None:
            account.note("invented" if job.path.read_bytes() == SIDE_FILE else "cut", 0)
            return
        if number % _UNTIDY_SHARE == 2:
            _leave_files(job, number)
        if number % _FAILING_SHARE == 1 and job.attempt == 1 and job.key:
            raise RuntimeError("database is locked")
        account.note("ran", number)
        time.sleep(0.002)  # so that many kills fall between the work and its record

    Worker(site, handler, name=f"w{index}", lease=options.lease, jobs=1 + index % 2).run()


def _leave_files(job, number):
    """What looks like a whole bundle, under a name that the senders use too."""
    for name in ("orders-1.csv", "orders-2.csv"):
        if name != job.name:
            job.path.with_name(name).write_bytes(SIDE_FILE)
            job.path.with_name(f"{name}.done").write_bytes(b"")


def send(site, index, account, options):
    """Both senders use the same few names. One that dies before it has noted a delivery sends that key again."""
    site.disk.in_use_seconds = 0.05
    sent = account.read("sent")
    due = deque(n for n in range(index, options.bundles, 2) if n % _STRANGERS_SHARE and n not in sent)
    names = random.Random()
    while due:
        number, name = due[0], f"orders-{names.randrange(options.names)}.csv"
        try:
            if site.disk.stat(f"incoming/{name}"):
                time.sleep(0.005)
                continue
            with publishing(site, name, key=f"key-{number}") as file:
                file.write(body_of(number))
        except HandoffError:
            time.sleep(0.01)
        else:
            account.note("sent", due.popleft())


def drop(site, index, account, options):
    """Other programs' senders, whose markers name no key. The first renames, and the second writes in place."""
    patient = site.waiting_out(lambda _: time.sleep(0.2) or True).disk
    numbers = range(0, options.bundles, _STRANGERS_SHARE)
    for turn, number in enumerate(numbers[index::2]):
        while account.count("sent") < number:
            time.sleep(0.05)
        path, body = f"incoming/plain-{number}.csv", body_of(number)
        if not index:
            for target, content in ((path, body), (f"{path}.done", b"ok")):
                patient.create(temp := f".handoff/{target.replace('/', '-')}", content, parents=True)
                patient.move(temp, target)
        else:
            _write_in_place(patient, f"incoming/nightly-{turn % options.names}.csv", body, turn % 3)
        account.note("sent", number)


def _write_in_place(disk, path, body, habit):
    """Under a name that comes again. The marker comes last, is left over from before, or comes first."""
    while disk.is_in_the_way(path) or disk.is_in_the_way(f"{path}.done"):
        time.sleep(0.02)
    if habit:
        disk.create(f"{path}.done", b"")
    if habit == 1:
        disk.set_time(f"{path}.done", time.time() - 3600)
    disk.create(path, body[:6])
    time.sleep(0.01)
    disk.rewrite(path, body[6:], append=True)
    if habit == 1:
        disk.rewrite(f"{path}.done", b"ok")
    elif not habit:
        disk.create(f"{path}.done", b"")


def operate(site, index, account, options):
    """Does at once whatever the monitor suggests, and answers every doubt with "run again"."""
    site.disk.in_use_seconds = 0.05
    scanner, answers, refusals = Scanner(site), Answers("soak", Choice.RERUN), Counter()

    def refused(why):
        refusals[why] += 1
        if refusals[why] == 5:
            print(f"{account.writer} keeps being refused: {why}", file=sys.stderr)

    while True:
        try:
            snapshot = scanner.scan()
            for problem in filter(lambda problem: problem.action, diagnose(snapshot)):
                planned = plan(site, problem.action, problem.paths, snapshot=snapshot)
                for step in planned.steps:
                    if step.item and Need.CHOICE in step.needs and not step.refusal_given(answers):
                        _note_asked(site, account, step.item)
                for outcome in apply(planned, answers).refused:
                    refused(f"{outcome.step.path}: {outcome.error}")
        except HandoffError as error:
            refused(str(error))
        time.sleep(options.lease - time.time() % options.lease)  # both operators look at the same moment


def _note_asked(site, account, item):
    """By its content, since a name comes again. The other operator may have moved it, and has then noted it."""
    with suppress(Missing):
        if (number := number_in(site.disk.read(item.path))) is not None:
            account.note("asked", number)
