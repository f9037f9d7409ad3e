"""Fixtures for the test suites of programs that use Postdate."""
