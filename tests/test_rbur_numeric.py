"""R by quadrature and from draws, its bounds, its hypothesis, and `symbayes rbur`."""

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import integrate, optimize, stats

from symbayes.cli import main
from symbayes.errors import ModelError
from symbayes.language.parse import declare
from symbayes.language.values import given
from symbayes.numeric.rbur import Curve, dependence
from symbayes.numeric.simulate import Simulation

EVENTS = np.r_[np.random.default_rng(3).normal(size=97), 1.93, 2.02, 2.11]
MIXTURE = """
    s ~ {}; sigma ~ Truncated(HalfCauchy(1), 0, 1); observe x
    x[i] ~ Mixture([s, 1 - s], [Normal(2, sd=sigma), Normal(0, sd=1)]) for i in 1..n"""
COUNTING = "s ~ Exponential(rate=0.1); k ~ Poisson(s + b); observe k = 5"
HIERARCHY = "m ~ Normal(0, sd=1); t ~ Normal(m, sd=1); y ~ Normal(t, sd=1); observe y = 1"


def mixture(prior="Uniform(0, 1)"):
    return given(declare(MIXTURE.format(prior)), {"x": EVENTS})


def log_ratio(s):
    def weighted(sigma):
        odds = stats.norm.pdf(EVENTS, 2, sigma) / stats.norm.pdf(EVENTS)
        return np.prod(1 - s + s * odds) * 4 / np.pi / (1 + sigma**2)

    return np.log(integrate.quad(weighted, 0, 1, points=[0.01, 0.1], epsabs=0, epsrel=1e-12)[0])


@pytest.mark.parametrize("prior", ["Uniform(0, 1)", "LogUniform(0.05, 1)", "Density(1/s, 0, 1)"])
def test_the_curve_is_the_same_under_every_prior_and_outside_it(prior):
    logs, errors = Curve(mixture(prior), "s", 0).log([0.01, 0.2])
    np.testing.assert_allclose(logs, [log_ratio(0.01), log_ratio(0.2)], atol=1e-11)
    assert (errors < 1e-11).all()


def test_draws_are_right_at_a_boundary_and_refuse_the_far_tail():
    logs, errors = Simulation(mixture(), 1, 20_000).log_rbur("s", [0.01, 0.06, 0.6], 0)
    assert (abs(logs[:2] - [log_ratio(0.01), log_ratio(0.06)]) < 5 * errors[:2]).all()
    assert (errors[:2] < 0.2).all() and np.isnan(logs[2])
    with pytest.raises(ModelError, match="too few draws near s = 0"):
        Simulation(mixture("LogUniform(0.01, 1)"), 1, 2000).log_rbur("s", [0.05], 0)


def test_bounds_on_both_sides():
    curve = Curve(given(declare(COUNTING), {"b": 3}), "s", 0)
    for found, ends in zip(curve.bounds(-3), ((-2.9, 0), (2, 30)), strict=True):
        exact = optimize.brentq(lambda s: 5 * np.log(1 + s / 3) - s + 3, *ends, xtol=1e-15)
        assert abs(found.value - exact) <= found.error + 1e-14 < 1e-11
    assert curve.bounds(1) == (None, None)  # ln R peaks at 0.55
    with pytest.raises(ModelError, match="no meaning at s = -4"):
        curve.log([-4])


def test_a_narrow_peak_far_from_the_reference():
    model = declare("m ~ Normal(0, sd=1000); y ~ Normal(m, sd=0.1); observe y = 37")
    lower, upper = Curve(model, "m", 0).bounds(37**2 / 0.02 - 2)
    assert (float(lower.value), float(upper.value)) == pytest.approx((36.8, 37.2), rel=1e-9)


def test_a_bound_only_above_where_the_model_ends_at_the_reference():
    lower, upper = Curve(mixture(), "s", 0).bounds(-1)
    assert lower is None and log_ratio(float(upper.value)) == pytest.approx(-1, abs=1e-9)


def test_the_hypothesis_comes_from_the_structure():
    model = declare(HIERARCHY)
    assert dependence(model, "t") == "the prior of t depends on m"
    assert dependence(model, "m") == "the prior of t depends on m"
    assert dependence(mixture(), "s") is None
    # R is still the ratio of the evidences.
    for name, exact in (("m", 0.25), ("t", 0.5)):
        assert Curve(model, name, 0).log([1])[0][0] == pytest.approx(exact, abs=1e-12)
        (log,), (error,) = Simulation(model, 1, 20_000).log_rbur(name, [1], 0)
        assert abs(log - exact) < 5 * error < 1


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "count.bayes").write_text(COUNTING)
    (tmp_path / "unsure.bayes").write_text(COUNTING + "; b ~ Truncated(HalfCauchy(1), 0, 9)")
    return lambda line: CliRunner().invoke(main, ["rbur", *line.split()])


def test_the_command_prints_the_formula_and_bounds_and_draws(run, tmp_path):
    result = run("count.bayes s --reference 0 --set b=3 --level -3 --check")
    assert result.exit_code == 0, result.output
    assert all(part in result.output for part in ("exp(-s)", "10.5324", "-1.8665", "from draws"))
    assert (tmp_path / "count-rbur.pdf").read_bytes().startswith(b"%PDF")
    assert "by quadrature" in run("unsure.bayes s --reference 0 --level -1 --no-plot").output


@pytest.mark.parametrize(
    "line, cause",
    [
        ("count.bayes s --reference 0", "values for b"),
        ("count.bayes z --reference 0 --set b=3", "no z"),
        ("count.bayes k --reference 0 --set b=3", "observed"),
        ("count.bayes s --reference -5 --set b=3", "no meaning"),
        ("count.bayes s --reference 0 --set b=3 -o mine.pdf", "did not draw it"),
        ("count.bayes s --reference 0 --set b=3 --over 2 1", "low to high"),
    ],
)
def test_the_command_refuses(run, tmp_path, line, cause):
    (tmp_path / "mine.pdf").write_text("my own")
    result = run(line)
    assert result.exit_code == 2 and cause in result.output
    assert (tmp_path / "mine.pdf").read_text() == "my own"
