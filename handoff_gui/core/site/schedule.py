"""Times of day and schedules, as a site's settings spell them. Mistakes raise `ValueError`."""

import re
from datetime import datetime, time, timedelta, tzinfo

_TIME = r"\s*([01]?\d|2[0-3]):([0-5]\d)\s*"


def read_zone(name: str) -> tzinfo:
    import zoneinfo  # this and cronsim load only for sites that have schedules

    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"`time_zone` must be a name such as 'Europe/Berlin' or 'UTC', not {name!r}") from None


def read_window(text: str) -> tuple[time, time]:
    if not (found := re.fullmatch(f"{_TIME}[-–]{_TIME}", text)):
        raise ValueError(f"`run_window` must be two times of day, such as '22:00-06:00', not {text!r}")
    return time(int(found[1]), int(found[2])), time(int(found[3]), int(found[4]))


def window_opened(text: str, zone: str, now: float) -> float | None:
    """When the run window that we are in opened; None outside it."""
    opens, closes = read_window(text)
    local = datetime.fromtimestamp(now, read_zone(zone))
    day = local.date() - timedelta(days=local.time() < opens)
    start = datetime.combine(day, opens, local.tzinfo)
    end = datetime.combine(day + timedelta(days=closes <= opens), closes, local.tzinfo)
    return start.timestamp() if now < end.timestamp() else None


def deadlines_around(schedule: str, zone: str, now: float) -> tuple[float, float, float]:
    """The two latest deadlines up to `now`, and the next one."""
    from cronsim import CronSim, CronSimError

    daily = re.fullmatch(_TIME, schedule)
    expression = f"{int(daily[2])} {int(daily[1])} * * *" if daily else schedule
    local = datetime.fromtimestamp(int(now), read_zone(zone))
    try:
        # Counted forwards only, so that a deadline in a skipped or a repeated hour falls at one instant.
        earlier = CronSim(expression, local, reverse=True)
        start = [next(earlier) for _ in range(4)][-1]
        found: list[float] = []
        for deadline in CronSim(expression, start):
            found.append(deadline.timestamp())
            if found[-1] > now:
                break
        return found[-3], found[-2], found[-1]
    except (CronSimError, StopIteration, IndexError):
        raise ValueError(f"`schedule` must be a time such as '02:30' or a cron line, not {schedule!r}") from None
