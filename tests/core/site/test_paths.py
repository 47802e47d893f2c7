import pytest

from handoff_gui.core.site.paths import Paths, Stage, from_run, run_of, worker_of
from handoff_gui.core.site.settings import Folders

RUN = "w.1.run-0123456789ab"


@pytest.mark.parametrize(
    ("path", "stage", "below"),
    [("INBOX/acme/a.csv", Stage.INCOMING, "acme/a.csv"), ("error", Stage.ERROR, ""), ("inbox2/a", None, "inbox2/a")],
)
def test_a_path_is_in_the_stage_that_holds_it(path, stage, below):
    paths = Paths(Folders(incoming="Inbox"))
    assert (paths.stage_of(path), paths.below(path)) == (stage, below)


@pytest.mark.parametrize("above", ["processing", "ftp/put/work", "archive/2027-01-02"])
def test_a_claim_keeps_its_name_wherever_its_stage_is(above):
    path = f"{above}/{RUN}/batch~2/a.csv"
    assert (run_of(path), from_run(path), worker_of(path)) == (f"{above}/{RUN}", f"{RUN}/batch~2/a.csv", "w.1")


def test_neither_a_run_itself_nor_another_programs_claim_is_in_a_run():
    assert (run_of(f"processing/{RUN}"), run_of("processing/w1/a.csv"), from_run("processing/w1")) == (None, None, "")
