"""Giving values to a model's constants and observations, and checking that they are possible."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from symbayes.errors import ModelError, suggestion
from symbayes.language import data
from symbayes.language.model import Declaration
from symbayes.language.reading import Reader
from symbayes.language.sizes import KINDS
from symbayes.language.syntax import formula
from symbayes.terms import tree as t
from symbayes.terms.evaluate import Summary, TooLarge, Undefined, evaluate, fold, holds
from symbayes.terms.family import Variable
from symbayes.terms.loops import closed
from symbayes.terms.substitution import substitute
from symbayes.terms.tree import Sym, Term


def constant(term: Term) -> Any:
    """The value of a term without symbols, or None if it has some."""
    if term.free:
        return None
    try:
        value = evaluate(term, {})
    except (Undefined, TooLarge) as error:
        raise ModelError(f"{str(term)[:80]} has no value: {error}") from None
    if isinstance(value, np.ndarray):
        return data.value(value.tolist())
    return value if isinstance(value, Fraction | str) else term


def setting(text: str) -> tuple[str, Any]:
    """The name and the value of `a=2`, `y=[3, 0, 2]` or `typed="farra"`."""
    name, sign, written = text.partition("=")
    value = constant(Reader().value(formula(written))) if sign else None
    if value is None:
        raise ModelError(f"{text!r} should be a name and a value, as in a=2 or word='\"perro\"'")
    return name.strip(), value


def summary(keywords: tuple[Term, ...], reader: Reader) -> Summary:
    stated: dict[str, Any] = {}
    for keyword in keywords:
        key, raw = keyword.children()
        assert isinstance(key, t.Text)
        if key.value not in ("n", "sum", "mean", "var", "sd") or key.value in stated:
            raise ModelError(f"a summary gives n, sum or mean, and var or sd once; not {key.value}")
        stated[key.value] = constant(reader.value(raw))
        if not isinstance(stated[key.value], Fraction):
            raise ModelError(f"the summary {key.value} must be a number")
    n = stated.get("n", Fraction(0))
    if n < 1 or n.denominator != 1:
        raise ModelError("summaries need the size of the sample, a whole number: n=10")
    totals = {stated[key] * times for key, times in (("sum", 1), ("mean", n)) if key in stated}
    spreads = {stated[key] ** power for key, power in (("var", 1), ("sd", 2)) if key in stated}
    if len(totals) != 1 or len(spreads) > 1:
        raise ModelError("give one of sum and mean, and at most one of var and sd")
    if min(stated.get("var", 0), stated.get("sd", 0)) < 0:
        raise ModelError("a sample's variance cannot be negative")
    (total,) = totals
    squares = next(((n - 1) * variance + total**2 / n for variance in spreads), None)
    return Summary(int(n), total, squares)


def given(
    model: Declaration, values: Mapping[str, Any], lines: Mapping[str, int] | None = None
) -> Declaration:
    """The model with these values too. `lines` is for those that its own text gives."""
    new = {}
    for name, value in values.items():
        line = (lines or {}).get(name)
        if name not in model.symbols:
            raise model.error(f"the model has no {name}{suggestion(name, model.symbols)}")
        if name not in model.observed and name in model.joint.variables:
            raise model.error(f"{name} is random; to condition on it, write 'observe {name}'", line)
        if name not in model.observed and name in model.definitions:
            raise model.error(f"{name} is defined as {model.definitions[name]}", line)
        try:
            new[name] = value if lines is not None else data.value(value)
        except ModelError as error:
            raise model.error(f"{name}: {error.cause}") from None
    # What followed from earlier values follows again, so that new data may have a new size.
    stated = {name: value for name, value in model.values.items() if name in model.lines} | new
    try:
        TopologicalSorter({n: x.free for n, x in stated.items() if isinstance(x, Term)}).prepare()
    except CycleError as circle:
        raise model.error(f"the value of {circle.args[1][0]} depends on itself") from None
    model = replace(
        model,
        values=stated,
        lines={**model.lines, **{name: (lines or {}).get(name, 0) for name in new}},
    )
    model = replace(model, values=_with_consequences(model))
    changed = {*new, *(model.values.keys() - stated.keys())}
    for variable in model.joint.variables.values():
        _check_variable(model, variable, changed if lines is None else None)
    for assumption in model.assumptions:
        if failure := broken(assumption.condition, model):
            raise model.error(f"the assumption does not hold: it needs {failure}", assumption.line)
    return model


def _with_consequences(model: Declaration) -> dict[str, Any]:
    """The values, the sizes that they fix, and what assumed equalities then give."""
    values = dict(model.values)
    source = {name: name for name in values}
    for name, value in model.values.items():
        if isinstance(value, Term):
            continue
        found = (value.n,) if isinstance(value, Summary) else np.shape(value)
        wanted, line = model.symbols[name].shape, model.lines[name]
        if found == (0,) and wanted:
            wanted = wanted[:1]
        if len(found) != len(wanted):
            one, other = (KINDS[min(len(sizes), 3)] for sizes in (found, wanted))
            raise model.error(f"{name} is given {one}, but the model uses it as {other}", line)
        for size, count in zip(wanted, found, strict=True):
            if isinstance(size, Sym):
                values.setdefault(size.name, Fraction(count))
                source.setdefault(size.name, name)
            if size.free <= values.keys() and (needed := evaluate(size, values)) != count:
                cause = next((source[n] for n in size.free), "")
                why = f"{size} is {needed}" if cause in size.free else f"{cause} has {needed}"
                why = why if cause else f"the model has room for {needed}"
                raise model.error(f"{name} has {count} values, but {why}", line)
    for assumption in model.assumptions:
        match assumption.condition:
            case t.Rel("==", Sym(name), term) if name not in values and known(term, values):
                values[name] = constant(fold(term, values))
    return values


def known(term: Term, values: Mapping[str, Any]) -> bool:
    """Whether the values leave no symbol in the term."""
    return all(
        name in values and (not isinstance(values[name], Term) or known(values[name], values))
        for name in term.free
    )


def _check_variable(model: Declaration, variable: Variable, changed: set[str] | None) -> None:
    law, name = variable.law, variable.name

    def failures(conditions: tuple[Term, ...]) -> Iterator[str]:
        for condition in conditions:
            every = closed("all", variable.loops, condition)
            wanted = (
                every if any(i.name in condition.free for i, _ in variable.plates) else condition
            )
            if (changed is None or wanted.free & changed) and (failure := broken(wanted, model)):
                yield failure

    for failure in failures(variable.sizes_are_counts):
        raise model.error(f"the size of {name} needs {failure}", variable.line)
    for failure in failures(law.family.conditions(law.args)):
        raise model.error(
            f"a parameter of {law} is out of range: it needs {failure}", variable.line
        )
    if name in model.observed:
        for failure in failures(law.family.support(law.args, variable.entry)):
            cause = f"the data are impossible: {variable.entry} ~ {law} needs {failure}"
            raise model.error(cause, model.lines.get(name) or variable.line)


def broken(condition: Term, model: Declaration) -> str | None:
    """The condition and the values that break it; None if it holds, or values are lacking."""
    if not known(condition, model.values):
        return None
    try:
        if holds(condition, model.values):
            return None
    except (Undefined, TooLarge) as error:
        return f"{condition}, but {error}"
    condition = _instance(condition, model.values)
    for name in sorted(condition.free):
        if isinstance(sample := model.values[name], Summary) and isinstance(condition, t.Bind):
            return f"{_in_words(condition.body)}, but no such sample has {sample}"
    parts = {node for node in condition.walk() if isinstance(node, Sym | t.Index) and node.free}
    shown = sorted(
        f"{part} is {fold(part, model.values)}"
        for part in parts
        if known(part, model.values) and not getattr(part, "shape", ())
    )
    return _in_words(condition) + (f", but {' and '.join(shown)}" if shown else "")


def _instance(condition: Term, values: Mapping[str, Any]) -> Term:
    """The first case in which a condition on a whole sample fails, found by halving."""
    match condition:
        case t.Bind("all", var, t.Range(start, stop), body):
            if any(isinstance(values[name], Summary) for name in condition.free):
                return condition
            low, high = int(evaluate(start, values)), int(evaluate(stop, values))
            while low < high:
                middle = (low + high) // 2
                half = t.Bind("all", var, t.Range(t.term(low), t.term(middle)), body)
                low, high = (middle + 1, high) if holds(half, values) else (low, middle)
            return _instance(substitute(body, {var.name: t.term(low)}), values)
    return condition


def _in_words(condition: Term) -> str:
    match condition:
        case t.Call("integer", (value,)):
            return f"{value} to be a whole number"
        case t.Call("posdef", (matrix,)):
            return f"{matrix} to be symmetric and positive definite"
    return str(condition)
