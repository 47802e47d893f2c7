"""One site: its panes and buttons."""
