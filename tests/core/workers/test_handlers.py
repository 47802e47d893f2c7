import pytest

from handoff_gui.core import BadInput, work


async def _coroutine(job):
    pass


def _generator(job):
    yield


@pytest.mark.parametrize("handler", [_coroutine, _generator])
def test_a_handler_that_does_nothing_when_called_never_has_its_bundle_archived(folder, handler):
    folder.publish("a.csv")
    with pytest.raises(BadInput, match="async"):
        work(folder, handler, drain=True)
    work(folder, lambda job: handler(job), drain=True)
    assert (folder.names("error"), folder.names("archive")) == (["a.csv"], [])
