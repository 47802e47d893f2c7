from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as some

from handoff_gui.ui import place
from handoff_gui.ui.place import Place, carry

ROWS = some.lists(some.integers(0, 30), unique=True)


@given(ROWS, ROWS, some.sets(some.integers(0, 30)), some.integers(-1, 30), some.integers(-1, 30))
def test_a_place_follows_its_rows(old, new, selected, current, top):
    before = Place(tuple((row, row) for row in sorted(selected) if row < len(old)), current, top)
    with patch.object(place, "PART", 4):
        after = carry(before, old, new, str).new
    chosen = {row for part in before.selected(old) for row in part}
    assert [row for part in after.selected(new) for row in part] == [row for row in new if row in chosen]
    for was, now in ((current, after.current), (top, after.top)):
        assert now == (new.index(old[was]) if 0 <= was < len(old) and old[was] in new else -1)
