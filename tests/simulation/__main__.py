"""`make simulate`: many seeds, or one in detail."""

import argparse
import os
import sys
import time
from collections import Counter
from multiprocessing import get_context

from tests.simulation.run import DELIVERIES_PER_SEED, simulate


def main():
    parser = argparse.ArgumentParser(prog="make simulate ARGS=", description=__doc__)
    parser.add_argument("--deliveries", type=int, default=100_000, help="run seeds until this many have been created")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--seed", type=int, help="run only this seed")
    parser.add_argument("--trace", action="store_true", help="with --seed, print every step")
    options = parser.parse_args()
    if options.seed is not None:
        report = simulate(options.seed, trace=print if options.trace else None)
        print(report if report.violation else f"seed {report.seed} holds; its history is {report.digest}")
        return bool(report.violation)

    seeds = range(options.first_seed, options.first_seed - (-options.deliveries // DELIVERIES_PER_SEED))
    totals, failures, began = Counter(), 0, time.monotonic()
    with get_context("spawn").Pool(options.jobs, maxtasksperchild=100) as pool:
        for done, report in enumerate(pool.imap_unordered(simulate, seeds), 1):
            totals += report.counts
            if report.violation:
                failures += 1
                print(report, flush=True)
            if done % 50 == 0 or done == len(seeds):
                tally = ", ".join(f"{count:,} {name}" for name, count in totals.items())
                print(
                    f"{done}/{len(seeds)} seeds, {failures} failed, {time.monotonic() - began:.0f} s: {tally}",
                    flush=True,
                )
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
