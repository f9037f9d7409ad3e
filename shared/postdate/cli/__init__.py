"""The `postdate` command."""
