"""One sign, exponent or symbol is changed in a step of each shipped proof."""

import pytest

from tests.false_steps import tally
from tests.shipped_steps import FILES, false_mutants


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_no_changed_step_is_confirmed(path):
    counts, confirmed = tally(false_mutants(path, seed=0, each=1))
    assert counts.total() > 0
    assert confirmed == []
