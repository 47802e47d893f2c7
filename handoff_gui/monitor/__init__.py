"""What operators need: scan → snapshot → problems, and plan → apply.

The window and the command line import only `looking`, `live`, `actions`, `setup`, `reports` and `words`.
"""
