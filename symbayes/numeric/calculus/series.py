"""Endless sums: term by term where the tail can be bounded, else by Levin's extrapolation."""

import math
from contextlib import suppress
from itertools import count, pairwise

from flint import arb, ctx, fmpq

from symbayes.numeric.calculus.integrals import never_falls, waves
from symbayes.numeric.calculus.landmarks import components, landmarks
from symbayes.numeric.calculus.stretch import Diverges, Function, along, endless, tiny
from symbayes.terms import numbers
from symbayes.terms.numbers import Imprecise, Number, TooLarge, Undefined
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import INF, ONE, ZERO, Call, Range, Rel, Sym, Term
from symbayes.terms.valuation import Valuation

# Distances at which the tail is looked at: closely at first, then ever more sparsely.
PROBES = (*(3 << k for k in range(2, 24)), *(1 << k for k in (28, 32, 40, 64, 96, 128, 192)))
TERMS = 200_000


def series(body: Term, var: Sym, ends: Range, valuation: Valuation, bits: int) -> Number:
    """A mixture is summed component by component, so that none hides in the tail of another."""
    if len(parts := components(body, var)) > 1:
        with suppress(Undefined, TooLarge):  # the parts may diverge where the whole does not
            return sum((_series(part, var, ends, valuation, bits) for part in parts), arb(0))
    return _series(body, var, ends, valuation, bits)


def _series(body: Term, var: Sym, ends: Range, valuation: Valuation, bits: int) -> Number:
    for node in body.walk():
        exact = (
            isinstance(node, Rel)
            and node.op == "=="
            or isinstance(node, Call)
            and node.name == "integer"
        )
        if exact and any(var.name in x.free and not x.is_polynomial for x in node.children()):
            raise TooLarge("the terms of the sum are too scattered to tell where it ends")
    if endless(valuation(ends.low)):
        top = endless(valuation(ends.high))
        mirrored = substitute(body, {var.name: -var})
        below = series(mirrored, var, Range(ONE if top else -ends.high, INF), valuation, bits)
        return below + (series(body, var, Range(ZERO, INF), valuation, bits) if top else 0)
    start, f = -numbers.floor(-valuation.number(ends.low)), along(body, var, valuation)

    def term(k: int) -> arb:
        # Far out, an exact index would only make long fractions.
        return arb(f(start + k if k < 200 else arb(start + k)))

    probes = _probes(term)
    _check_convergence(term, probes, waves(body, var))
    marks = landmarks(body, var, start - 1, math.inf, valuation, 24)[1:-1]
    # After a rise, the top may be anywhere up to the next probe.
    rises = [2 * k for j, k in pairwise(probes) if abs(probes[k]) > abs(probes[j])]
    settled = max([12, *rises, *(int(numbers.floor(arb(m - start).upper())) + 2 for m in marks)])
    if waves(body, var):
        settled = max(
            [12, *(k for k in rises if abs(probes[k // 2]) > tiny(2 * bits) * abs(probes[12]))]
        )
    if settled > TERMS:
        raise TooLarge(f"the sum needs more than {TERMS} terms")
    return _summed(term, probes, settled, bits)


def _probes(term: Function) -> dict[int, arb]:
    found = {}
    for k in PROBES:
        try:
            with ctx.workprec(ctx.prec + 2 * k.bit_length()):
                found[k] = term(k)
        except Imprecise:
            if k < 1 << 20:
                raise
            break
    return found


def _check_convergence(term: Function, probes: dict[int, arb], swings: bool) -> None:
    *_, i, j, k = probes
    with ctx.workprec(ctx.prec + 2 * k.bit_length()):
        alternates = term(k + 1) * probes[k] < 0
    sizes = [probes[n] * (1 if alternates else n) for n in (i, j, k)]
    if never_falls(sizes) and not swings:
        raise Diverges("the sum diverges")
    if not (sizes[2].contains(0) or abs(sizes[2]) < abs(sizes[1]) / 4):
        raise TooLarge("the sum converges too slowly, if at all")


def _summed(term: Function, probes: dict[int, arb], settled: int, bits: int) -> arb:
    """From `settled` on, the terms fall. Those between two probes are below the first of them."""
    terms: list[arb] = []
    total, size, attempt = arb(0), arb(0), settled + 2 * bits
    for k in count():
        terms.append(term(k))
        total, size = total + terms[k], size + terms[k].abs_upper()
        if k >= settled and k % 4 == 0:
            later = [n for n in probes if n > k]
            tail = max(each.abs_upper() for each in terms[-4:]) * (later[0] - k)
            tail += sum(probes[m].abs_upper() * (n - m) for m, n in pairwise(later))
            if tail <= tiny(bits) * size:
                return total + arb(0, tail.abs_upper())
        if k == attempt:
            orders = (4, 6, bits // 4 + 6, bits // 2 + 6, bits * 2 // 3 + 6)
            for rough, fine in pairwise(_levin(terms, total, order) for order in orders):
                if abs(fine - rough) < tiny(bits) * size:
                    return fine + arb(0, abs(fine - rough).abs_upper())
            attempt *= 2
        if k > TERMS:
            break
    raise TooLarge(f"the sum needs more than {TERMS} terms")


def _levin(terms: list[arb], total: arb, order: int) -> arb:
    """The limit of the partial sums, if their remainders are n a_n times a series in 1/n."""
    top = bottom = arb(0)
    for j in range(order + 1):
        n = len(terms) - j
        weight = (-1) ** j * math.comb(order, j) * fmpq(n) ** (order - 2) / terms[n - 1]
        top, bottom, total = top + weight * total, bottom + weight, total - terms[n - 1]
    return top / bottom
