from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as some

from handoff_gui.ui.tables import position
from handoff_gui.ui.tables.position import Position, carry
from handoff_gui.ui.tables.row_model import Cell, Column, RowModel
from handoff_gui.ui.tables.table import Table

ROWS = some.lists(some.integers(0, 30), unique=True)


@given(ROWS, ROWS, some.sets(some.integers(0, 30)), some.integers(-1, 30), some.integers(-1, 30))
def test_a_place_follows_its_rows(old, new, selected, current, top):
    before = Position(tuple((row, row) for row in sorted(selected) if row < len(old)), current, top)
    with patch.object(position, "PART", 4):
        after = carry(before, old, new, str).new
    chosen = {row for part in before.selected(old) for row in part}
    assert [row for part in after.selected(new) for row in part] == [row for row in new if row in chosen]
    for was, now in ((current, after.current), (top, after.top)):
        assert now == (new.index(old[was]) if 0 <= was < len(old) and old[was] in new else -1)


def test_selecting_everything_asks_about_no_row_that_is_out_of_sight(qtbot):
    asked = []

    class Counting(RowModel):
        def flags(self, index):
            asked.append(index.row())
            return super().flags(index)

    qtbot.addWidget(
        table := Table(
            "Rows", [Column(title, lambda _, row: Cell(row), len(title)) for title in ("", "B")], str, Counting
        )
    )
    table.show_rows([str(number) for number in range(5000)], None)
    table.selectAll()
    table.grab()
    assert (len(table.selected()), 0 < len(set(asked)) < 200) == (5000, True)
