"""Measuring the share of seeds that catch each removed rule."""

import re

from tests.simulation.long_run import worker_pool
from tests.simulation.mutants import MUTANTS

LEAST_SHARE = 0.1


def _try(rule, seed):
    """Whether the seed catches the removed rule, and any promise that it breaks even with the rule in place."""
    mutant = MUTANTS[rule]
    if not mutant.is_caught_in(mutant.simulate(seed)):
        return False, None
    violation = mutant.simulate_with_the_rule(seed).violation
    return violation is None, violation


def measure(pattern, seeds, jobs):
    """Prints a line for each rule whose name matches. Returns whether that is a failure."""
    shares, is_broken = [], False
    with worker_pool(jobs) as pool:
        for rule in (rule for rule in MUTANTS if re.search(pattern, rule)):
            caught, violations = zip(*pool.starmap(_try, [(rule, seed) for seed in range(seeds)]), strict=True)
            shares.append(sum(caught) / seeds)
            first = f"first by seed {caught.index(True)}" if any(caught) else "never"
            print(f"{shares[-1]:5.0%}  {rule} ({first})", flush=True)
            for seed, violation in enumerate(violations):
                if violation:
                    print(f"       seed {seed} fails with the rule in place: {violation}", flush=True)
                    is_broken = True
    print(f"{sum(share >= LEAST_SHARE for share in shares)} of {len(shares)} are caught by a tenth of {seeds} seeds")
    return is_broken or min(shares, default=0) < LEAST_SHARE
