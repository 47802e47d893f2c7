"""Where the user is in a table, and where that is once its rows have changed."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import compress, count, groupby
from typing import Any, NamedTuple

from handoff_gui.monitor.looking import PART, parts_of

Identify = Callable[[Any], Hashable]


class Position(NamedTuple):
    spans: tuple[tuple[int, int], ...] = ()
    """The first and last row of each selected stretch."""
    current: int = -1
    top: int = -1
    """Negative at the very top, where the view stays as rows arrive."""

    def selected(self, rows: Sequence[Any]) -> Iterator[Sequence[Any]]:
        return (part for first, last in self.spans for part in parts_of(rows, first, last + 1))


class Move(NamedTuple):
    old_rows: Sequence[Any]
    old: Position
    new: Position


def carry(position: Position, old: Sequence[Any], new: Sequence[Any], identify: Identify) -> Move:
    """It may go through a million rows, so the panes call it off the window's thread."""
    selected: set[Hashable] = set()
    for part in position.selected(old):
        selected.update(map(identify, part))
    marks = [identify(old[row]) if 0 <= row < len(old) else None for row in (position.current, position.top)]
    others = {mark for mark in marks if mark is not None and mark not in selected}
    # Rows mostly come and go at one end, so look there first.
    near = sorted({row + shift for row in (position.current, position.top) for shift in (0, len(new) - len(old))})
    stretches = [(row, row + 1) for row in near if row >= 0] + [(row, row + PART) for row in range(0, len(new), PART)]
    found: dict[int, None] = {}
    marked: dict[Hashable, int] = {}
    for start, end in stretches:
        if len(found) == len(selected) and others <= marked.keys():
            break
        names = list(map(identify, new[start:end]))
        found |= dict.fromkeys(compress(count(start), map(selected.__contains__, names)))
        marked |= {mark: start + names.index(mark) for mark in marks if mark in names}
    runs = ([row for _, row in run] for _, run in groupby(enumerate(sorted(found)), lambda pair: pair[1] - pair[0]))
    return Move(
        old, position, Position(tuple((run[0], run[-1]) for run in runs), *(marked.get(mark, -1) for mark in marks))
    )
