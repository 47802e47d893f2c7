"""Lines for a terminal. Names and messages come from a share, so they are never allowed to steer it."""

import click

from handoff_gui.monitor.words import printable


def say(line: str = "", colour: str | None = None) -> None:
    click.secho(printable(line), fg=colour)


def complain(line: str) -> None:
    click.echo(f"handoff: {printable(line)}", err=True)
