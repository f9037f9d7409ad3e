"""What the benchmarks run in processes of their own. Each imports only what it is there to measure."""
