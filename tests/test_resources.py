import runpy
import shutil
import tomllib

from handoff_gui import resources
from tests.sites import PROJECT


def test_a_checkout_reads_its_top_level_folders():
    assert PROJECT.resolve() / "resources" == resources.FOLDER
    assert "<svg" in resources.text("icons/app.svg")
    assert resources.runbook() == (PROJECT / "docs/runbook.md").read_text("utf-8")


def test_an_installed_package_finds_what_the_wheel_is_told_to_carry(tmp_path):
    wheel = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["tool"]["hatch"]["build"]["targets"]["wheel"]
    for source, target in wheel["force-include"].items():
        (tmp_path / target).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (PROJECT / source).is_dir() else shutil.copy)(PROJECT / source, tmp_path / target)
    installed = runpy.run_path(str(shutil.copy(resources.__file__, tmp_path / "handoff_gui")))
    assert installed["text"]("report.html") == resources.text("report.html")
    assert installed["runbook"]() == resources.runbook()
