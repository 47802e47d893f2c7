"""The window. Its thread never touches a share."""
