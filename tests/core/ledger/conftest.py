import pytest

from handoff_gui.core import migrate


@pytest.fixture
def ready(folder, ledger_url):
    """A site that uses that ledger."""
    folder.use_ledger(ledger_url)
    migrate(folder)
    return folder
