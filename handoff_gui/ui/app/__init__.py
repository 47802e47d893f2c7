"""The program: its frame, tabs and menus."""
