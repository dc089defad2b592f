"""Tries to make the checker lie, and counts its verdicts. It exits with 1 if it succeeds."""

import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from symbayes.terms.claim import Verdict
from tests import false_steps, random_terms, shipped_steps

SEED = 0


def row(name, counts):
    print(f"{name:46}{counts.total():7}", *(f"{counts[verdict]:9}" for verdict in Verdict))


def main():
    print(f"{'':46}{'steps':>7}", *(f"{verdict:>9}" for verdict in Verdict))
    true = [(step, step.judged().verdict) for step in false_steps.true_steps()]
    row("true steps", Counter(verdict for _, verdict in true))
    wrong = [f"refuted: {step}" for step, verdict in true if verdict == Verdict.REFUTED]
    shipped = (m for p in shipped_steps.FILES for m in shipped_steps.false_mutants(p, SEED, 4))
    for name, steps in {
        "false: mutants of the true steps": false_steps.false_mutants(SEED, 30),
        "false: traps": false_steps.traps(SEED, 8),
        "false: mutants of the shipped proofs": shipped,
    }.items():
        counts, confirmed = false_steps.tally(steps)
        row(name, counts)
        wrong += confirmed
    pairs = [random_terms.judged_pair(seed) for seed in range(500)]
    row("random claims, true or false", Counter(verdict for verdict, _ in pairs))
    wrong += [fault for _, fault in pairs if fault]
    compared = [each for seed in range(2000) if (each := random_terms.faults(seed)) is not None]
    wrong += [fault for each in compared for fault in each]
    print(f"{len(compared)} random terms were compared with their normal forms.")
    print(f"{len(wrong)} wrong.", *wrong, sep="\n")
    if wrong:
        sys.exit(1)


if __name__ == "__main__":
    main()
