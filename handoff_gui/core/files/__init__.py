"""The file system, and the small files that we read and write."""
