"""What operators need: scan → snapshot → problems, and plan → apply."""
