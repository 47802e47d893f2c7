"""What a verification of the waiting payloads checked, and what it could not."""

from collections import Counter

from handoff_gui.monitor.scan.snapshot import Snapshot
from handoff_gui.monitor.words import counted

_SHOWN = 5


def _unread(snapshot: Snapshot) -> list[str]:
    of_lists = (batch.unread for batch in snapshot.batches if batch.unread)
    return list(
        dict.fromkeys((*of_lists, *(each for verdict in snapshot.verdicts.values() for each in verdict.unread)))
    )


def verified_lines(snapshot: Snapshot) -> list[str]:
    kinds: Counter[str] = Counter()
    for verdict in snapshot.verdicts.values():
        words = f"checked {', '.join(verdict.checked)}" if verdict.checked else "nothing to check against"
        words += f"; not checked: {', '.join(verdict.unchecked)}" if verdict.unchecked else ""
        kinds["a check did not pass" if verdict.fault else words] += 1
    lines = [f"{counted(count, 'bundle')}: {words}" for words, count in kinds.most_common()]
    unread = _unread(snapshot)
    lines += [f"Not understood: {each}" for each in unread[:_SHOWN]]
    if len(unread) > _SHOWN:
        lines.append(f"Not understood: {len(unread) - _SHOWN:,} more; --json lists them all")
    return lines


def verified_json(snapshot: Snapshot) -> dict[str, object]:
    bundles = [
        {
            "path": path,
            "passed": not verdict.fault,
            "checked": verdict.checked,
            "against": verdict.sources,
            "notChecked": verdict.unchecked,
        }
        for path, verdict in sorted(snapshot.verdicts.items())
    ]
    return {"bundles": bundles, "notUnderstood": _unread(snapshot)}
