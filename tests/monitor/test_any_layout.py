"""Sites put together at random from the layouts and conventions of other programs."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from handoff_gui.core import Site
from handoff_gui.monitor.actions import Answers, apply, plan
from handoff_gui.monitor.status import status
from tests.sites import BODY, HOUR, ShiftedClock, confirm_guess

NIGHT = 8 * HOUR
STAGES = [
    ("incoming", "archive", "error"),
    ("In", "Done", "Error"),
    ("inbox", "processed", "failed"),
    ("Eingang", "Archiv", "Fehler"),
    ("", ".done", ".error"),
    ("", "archive", "errors"),
    ("import", "import/processed", "import/rejected"),
    ("incoming", "incoming/archive", "incoming/error"),
]


@dataclass
class Program:
    """A sender and a consumer that agree with each other, and know nothing of us."""

    stages: tuple
    marker: str
    extension: str
    report: str
    stamp: str
    bucket: str
    root: Path = Path()

    def put(self, folder, name, stamp=""):
        path = self.root / folder / (name + stamp)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(BODY)
        if self.marker:
            path.with_name(self.marker_of(name) + stamp).touch()
        return path

    def marker_of(self, name):
        return self.marker.format(name=name, stem=Path(name).stem)

    def start(self, root):
        self.root = Path(root)
        for stage in self.stages:
            (self.root / stage).mkdir(parents=True, exist_ok=True)
        for day in (1, 2, 3):
            self.put(f"{self.stages[1]}/{self.bucket}", f"orders-{day}{self.extension}", self.stamp)

    def send(self):
        return self.put(self.stages[0], f"orders-4{self.extension}")

    def fail(self):
        path = self.put(self.stages[2], f"orders-4{self.extension}", self.stamp)
        if self.report:
            path.with_name(path.name + self.report).write_text("ORA-00054: resource busy")
        return path

    def consume(self):
        """Returns what it took, and what else lies in its folder."""
        folder = self.root / self.stages[0]
        names = {path.name for path in folder.iterdir() if path.is_file()} - {"handoff.toml"}
        ready = [n for n in names if n.endswith(self.extension) and (not self.marker or self.marker_of(n) in names)]
        taken = {name: (folder / name).read_bytes() for name in ready}
        return taken, names - set(taken) - {self.marker_of(name) for name in taken}

    def set_up(self):
        """Nothing shows that files arrive in an empty root, so there the user is asked."""
        confirm_guess(self.root, *([] if self.stages[0] else ["--answer", "incoming=."]))

    def site(self, later):
        return Site(self.root, clock=ShiftedClock(later))

    def codes(self, later):
        return {problem.code for problem in status(self.site(later)).problems}


programs = st.builds(
    Program,
    st.sampled_from(STAGES),
    st.sampled_from(["", "{name}.done", "{name}.ok", "{stem}.trg", "{name}.ready"]),
    st.sampled_from([".csv", ".xml", ".dat"]),
    st.sampled_from(["", ".err", ".error.txt", ".log"]),
    st.sampled_from(["", ".20270103021500", "_20270103_021500"]),
    st.sampled_from(["", "2027-01-03", "2027/01/03"]),
)


@given(programs, st.sampled_from(["send", "fail"]))
def test_a_stuck_or_failed_file_is_never_green(program, plant):
    with tempfile.TemporaryDirectory() as root:
        program.start(root)
        planted = getattr(program, plant)().relative_to(root).as_posix()
        assert program.codes(NIGHT)
        program.set_up()
        assert planted in [path for problem in status(program.site(NIGHT)).problems for path in problem.paths]


@given(programs)
def test_a_healthy_site_raises_no_alarm_and_keeps_working(program):
    with tempfile.TemporaryDirectory() as root:
        program.start(root)
        assert program.codes(NIGHT) <= {"not-set-up"}
        program.set_up()
        assert program.codes(NIGHT) == set()
        sent = program.send()
        assert program.codes(10) == set()
        assert program.consume() == ({sent.name: BODY}, set())


@settings(max_examples=100)
@given(programs)
def test_after_retry_the_sites_own_consumer_takes_the_file(program):
    with tempfile.TemporaryDirectory() as root:
        program.start(root)
        failed = program.fail().relative_to(root).as_posix()
        program.set_up()
        assert apply(plan(program.site(NIGHT), "retry", failed), Answers()).exit_code == 0
        assert program.consume() == ({f"orders-4{program.extension}": BODY}, set())
        assert program.codes(10) == set()
