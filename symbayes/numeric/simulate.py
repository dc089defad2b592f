"""Monte Carlo answers, from the model's declaration alone."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from symbayes.errors import ModelError
from symbayes.language.model import Declaration
from symbayes.language.queries import QUERIES, without_data
from symbayes.numeric.arrays import Array
from symbayes.numeric.arrays.weights import resampled
from symbayes.numeric.compiled.compiler import Compiler
from symbayes.numeric.integration.posterior import kernel_mass
from symbayes.numeric.measured import Log
from symbayes.numeric.questions import by_entry, combined, number, probability
from symbayes.numeric.sampling import estimates, smoothing
from symbayes.numeric.sampling.run import Impossible, Run
from symbayes.numeric.sampling.runs import Runs
from symbayes.numeric.targets.target import Target, Unsolved, is_continuous
from symbayes.terms import tree as t
from symbayes.terms.functions import both, indicator
from symbayes.terms.tree import Call, Moment, Prob, Random, Term

CHAINS = 4
USELESS = 0.4  # a standard error of ln R above which there are too few draws

# Questions in a row about one model share their draws.
_runs = lru_cache(maxsize=1)(Runs)


@dataclass(frozen=True)
class Estimate:
    """`error` is the standard error, and `effective` the effective number of draws behind it.

    A value beyond the range of a float, as the evidence of a large sample is, is an mpf. Of a
    vector, a matrix or an interval, `value` and `error` are arrays.
    """

    value: Any
    error: Any
    effective: float

    def __str__(self) -> str:
        return _shown(self.value, self.error)


def _shown(value: Any, error: Any) -> str:
    if np.ndim(value):
        return f"[{', '.join(map(_shown, value, error))}]"
    return f"{value:.6g} ± {error:.2g}" if isinstance(value, float) else f"{value} ± {error}"


class Simulation:
    """The draws are made once, and serve every query with the same conditions."""

    def __init__(self, declaration: Declaration, seed: int = 0, draws: int | None = None) -> None:
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise ModelError(f"a seed is a whole number from 0 on, not {seed}")
        if draws is not None and not (isinstance(draws, int | np.integer) and 0 < draws <= 10**7):
            raise ModelError(f"the number of draws must be from 1 to 10,000,000, not {draws}")
        self.declaration, self.seed, self.draws = declaration, int(seed), draws
        self.runs = _runs(declaration, self.seed, draws)

    @cached_property
    def prior(self) -> "Simulation":
        return Simulation(without_data(self.declaration), self.seed + 1, self.draws)

    @np.errstate(all="ignore")
    def estimate(self, query: Term) -> Estimate:
        self.runs.used = []
        match query := by_entry(self.declaration, query):
            case Call("prior", (inner,)):
                return self.prior.estimate(inner)
            case t.Array(entries):
                values, errors, counts = zip(
                    *(astuple(self.estimate(x)) for x in entries), strict=True
                )
                return Estimate(np.array(values), np.array(errors), min(counts))
            case Call("density", (x, at)):
                return self.estimate(Prob((t.equal(x, at),), self.declaration.data))
            case Call("quantile", (x, q)):
                level = probability(self.declaration, q)
                value, error = self.runs.use(
                    lambda r: estimates.quantile(r.numbers(x), r.weights, level)
                )
            case Call("rbur", (x, at, reference)):
                point, base = (number(self.declaration, term) for term in (at, reference))
                (log,), (spread,) = self.log_rbur(x, [point], base)
                if np.isnan(log):
                    raise ModelError(f"there are too few draws near {x} = {at} to estimate R there")
                # R is skewed upward where its logarithm is not.
                value, error = Log(log, np.expm1(spread)).exp()
            case Call(name) if name in QUERIES:
                raise ModelError(f"simulation does not estimate {name}; ask for it instead")
            case _:
                value, error = combined(self.declaration, query, self._answer)
        if not value or 1e-290 < abs(value) < 1e290:
            value, error = float(value), float(error)
        return Estimate(
            value, error, min((run.effective for run in self.runs.used), default=np.inf)
        )

    @np.errstate(all="ignore")
    def arrays(self) -> dict[str, Array]:
        """Equally weighted draws by (chain, draw, ...). Repeats lie together, as in a chain."""
        declaration = self.declaration
        names = [v.name for v in declaration.unknowns if v.domain != t.STRINGS]
        names += declaration.derived

        def chains(run: Run) -> dict[str, Array]:
            size = max(int(run.effective) // CHAINS, 1)
            offset = np.random.default_rng((self.seed, 0)).random()
            places = resampled(run.weights, CHAINS * size, offset).reshape(CHAINS, size)
            randoms = (Random(name, declaration.symbols[name].shape) for name in names)
            return {x.name: run.values(x)[places] for x in randoms}

        return self.runs.use(chains)

    @np.errstate(all="ignore")
    def log_rbur(self, x: Term | str, points: Array, reference: float) -> tuple[Array, Array]:
        """ln R at each point and its standard error, from the draws; NaN where they are too few."""
        x = Random(x) if isinstance(x, str) else x
        at = np.r_[reference, points]
        logs, errors = self._log_ratios(x, at, self._prior_density(x))
        if self._prior_density(x) is None:
            before, spreads = self.prior._log_ratios(x, at, None)
            logs, errors = logs - before, np.hypot(errors, spreads)
        if np.isnan(logs[0]):
            raise ModelError(f"there are too few draws near {x} = {reference:g} to estimate R")
        useless = ~(errors[1:] <= USELESS)
        return np.where(useless, np.nan, logs[1:]), np.where(useless, np.nan, errors[1:])

    def _prior_density(self, x: Term) -> Callable[[Array], Array] | None:
        """The log-density of a variable that has no random parent."""
        variables = self.declaration.joint.variables
        if not (isinstance(x, Random) and x.name in variables):
            return None
        variable = variables[x.name]
        if not variable.law.free.isdisjoint(variables):
            return None
        Target(self.declaration, ()).require(variable.law)
        log = Compiler(self.declaration.values).log(variable.factor)
        return lambda values: np.broadcast_to(log({x.name: values}), values.shape)

    def _log_ratios(
        self, x: Term, at: Array, prior: Callable[[Array], Array] | None
    ) -> tuple[Array, Array]:
        """The density over the prior at each point, against the first point, in logs."""
        continuous = is_continuous(self.declaration, x)

        def ratios(run: Run) -> tuple[Array, Array]:
            values, weights, possible = run.numbers(x), run.weights, np.ones(len(at), bool)
            ends = smoothing.bulk(values, weights)
            if prior:
                logs = np.log(weights) - prior(values)
                weights = np.exp(logs - np.max(logs[(values >= ends[0]) & (values <= ends[1])]))
                nudge = 1e-12 * (ends[1] - ends[0]) * continuous
                possible = np.fmax(prior(at - nudge), prior(at + nudge)) > -np.inf
            found = [
                (
                    smoothing.local(values, weights, a, ends)
                    if continuous
                    else smoothing.counted(values, weights, a)
                )
                if ok
                else None
                for a, ok in zip(at, possible, strict=True)
            ]
            base = found[0]
            pairs = [
                (one.log - base.log, estimates.standard_error(one.influences - base.influences))
                if one and base
                else (np.nan, np.nan)
                for one in found
            ]
            logs, errors = np.array(pairs).T
            return logs, errors

        def enough(run: Run) -> tuple[Array, Array]:
            logs, errors = ratios(run)
            if self.draws is None and not np.nanmedian(np.nan_to_num(errors[1:], nan=1)) < 0.04:
                logs, errors = ratios(self.runs.enlarged(run))
            return logs, errors

        return self.runs.use(enough)

    def _answer(self, query: Term) -> tuple[Any, Any]:
        if isinstance(query, Prob):
            return self._density(query)
        assert isinstance(query, Moment)
        args = (indicator(*query.args),) if query.kind == "P" else query.args
        what = str(Moment(query.kind, query.args))

        def moment(run: Run) -> tuple[float, float]:
            values = [run.numbers(arg) for arg in args]
            if query.kind in ("E", "P"):
                return estimates.mean(values[0], run.weights, what)
            return estimates.covariance(values[0], values[-1], run.weights, what)

        return self.runs.use(moment, query.given)

    def _density(self, query: Prob) -> tuple[Any, Any]:
        """A ratio of evidences; or from the draws, where the point cannot be imposed."""
        below = self._evidence(query.given) if query.given else Log(0.0, 0.0)
        mass = kernel_mass(self.declaration, query.slots, query.given)
        try:
            above = self._evidence((*query.given, *query.slots))
        except Impossible:
            if not query.given:
                raise
            return self._answer(Moment("P", (both(*query.slots),), query.given))
        except Unsolved:
            if len(query.slots) > 1:
                raise
            return self.runs.use(
                lambda run: self._smoothed(run, *query.slots[0].children()), query.given
            )
        if not (query.given or self.runs.used[-1].space.complete):
            raise ModelError("the summaries are not sufficient for the evidence; give the data")
        error = np.hypot(above.error, below.error)
        return Log(above.value - below.value - mass.value, error + mass.error).exp()

    def _smoothed(self, run: Run, x: Term, at: Term) -> tuple[Any, Any]:
        values = run.numbers(x)
        point, ends = number(self.declaration, at), smoothing.bulk(values, run.weights)
        if (found := smoothing.local(values, run.weights, point, ends)) is None:
            raise ModelError(f"there are too few draws near {x} = {at} to estimate the density")
        return Log(found.log, estimates.standard_error(found.influences - run.weights)).exp()

    def _evidence(self, given: tuple[Term, ...]) -> Log:
        def evidence(run: Run) -> Log:
            cloud, space = run.cloud, run.space
            influences = (
                np.r_[cloud.weights, np.zeros(cloud.drawn - len(cloud.weights))] - 1 / cloud.drawn
            )
            rounding = space.constant_noise + 1e-13
            return Log(
                cloud.log_mass + space.constant, estimates.standard_error(influences) + rounding
            )

        return self.runs.use(evidence, given)


def simulate(
    declaration: Declaration, query: Term, seed: int = 0, draws: int | None = None
) -> Estimate:
    return Simulation(declaration, seed, draws).estimate(query)


def sample(declaration: Declaration, seed: int = 0, draws: int | None = None) -> dict[str, Array]:
    return Simulation(declaration, seed, draws).arrays()
