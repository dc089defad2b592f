"""A quick slice of benchmarks/soundness.py."""

import pytest

from tests.false_steps import false_mutants, tally, traps, true_steps
from tests.random_terms import faults, judged_pair


def test_no_true_step_is_refuted():
    assert [str(step) for step in true_steps() if not step.judged().verdict.confirmed] == []


def test_no_false_step_is_confirmed():
    counts, confirmed = tally([*false_mutants(seed=1, each=1), *traps(seed=1, each=1)])
    assert counts.total() > 150
    assert confirmed == []


def test_normal_forms_keep_the_value_and_the_sign():
    found = [each for seed in range(80) if (each := faults(seed)) is not None]
    assert len(found) > 40
    assert [fault for each in found for fault in each] == []


@pytest.mark.parametrize("seed", range(20))
def test_random_claims_get_a_verdict_that_the_oracle_allows(seed):
    assert judged_pair(seed)[1] is None
