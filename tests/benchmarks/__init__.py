"""`make bench`: the measures in docs/performance.md. The tests here only count; none of them is timed."""
