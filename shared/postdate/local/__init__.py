"""Local mode: stands in for AWS around the real handlers."""
