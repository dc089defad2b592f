"""Slips of the pen that would otherwise make another, valid, model or question."""

from collections.abc import Iterator
from difflib import get_close_matches

from symbayes.errors import ModelError, suggestion
from symbayes.language.model import Declaration
from symbayes.terms import tree as t
from symbayes.terms.substitution import randoms
from symbayes.terms.tree import Random, Sym, Term


def _words(model: Declaration, term: Term) -> list[str]:
    """The values of a variable, if they are a list of words."""
    variable = model.joint.variables.get(term.name) if isinstance(term, Sym | Random) else None
    listed = variable.domain.children() if variable else ()
    return [word.value for word in listed if isinstance(word, t.Text)]


def _strangers(model: Declaration, term: Term) -> Iterator[tuple[Term, str, list[str]]]:
    """Each variable that is compared with a word that it never is; the word; and its own words."""
    for node in term.walk():
        if isinstance(node, t.Rel):
            for variable, word in ((node.left, node.right), (node.right, node.left)):
                words = _words(model, variable)
                if words and isinstance(word, t.Text) and word.value not in words:
                    yield variable, word.value, words


def check_model(model: Declaration) -> None:
    variables = model.joint.variables
    for variable in variables.values():
        for other, word, words in _strangers(model, variable.law):
            raise ModelError(f'{other} is never "{word}"{suggestion(word, words)}', variable.line)
    used = t.Array((*(v.law for v in variables.values()), *model.joint.derived.values())).free
    idle = {
        name.lower(): name
        for name, variable in variables.items()
        if name not in {*used, *model.observed} and variable.law.free.isdisjoint(variables)
    }
    for variable in (variables[name] for name in model.observed if name in variables):
        for name in sorted(variable.law.free - variables.keys() - model.values.keys()):
            for near in get_close_matches(name.lower(), idle, n=1, cutoff=0.8):
                if len(near) == len(name) or not name.startswith(near):  # unlike theta_0
                    cause = f"{name} is not declared, and nothing depends on {idle[near]}"
                    raise ModelError(f"{cause}; did you mean that?", variable.line)


def new_constants(model: Declaration, query: Term) -> set[str]:
    """Letters that a query may bring in, as the c of P(x > c): they will show in its answer.

    One that might be a misspelt or undeclared variable is not among them.
    """
    averages = [node for node in query.walk() if isinstance(node, t.Moment)]
    found = {
        name for node in averages for name in node.free if len(name.rstrip("_0123456789")) == 1
    }
    for node in averages:
        for part in (*node.args, *node.given):
            tests = (test for test in part.walk() if isinstance(test, t.Rel))
            fixed = [each for each in (part, *tests) if not randoms(each)]
            spread = [part] * (node.kind in ("Var", "Cov") and part in node.args)
            found -= t.Array((*fixed, *spread)).free
    return found - {name.swapcase() for name in model.symbols}


def check_query(model: Declaration, query: Term) -> None:
    for variable, word, words in _strangers(model, query):
        if word.lower() in map(str.lower, words):
            raise ModelError(f'{variable} is never "{word}"{suggestion(word, words)}')
    for node in query.walk():
        if (
            isinstance(node, t.Bind | t.Derivative)
            and node.body.has(t.Prob, t.Moment)
            and node.var.name in model.joint.constants
        ):
            cause = f"{node.var} is a constant of the model, and cannot vary within a query"
            raise ModelError(f"{cause}; ask in symbols, and work on the answer's formula")
        if isinstance(node, t.Moment) and node.kind != "P":
            for part in (part for arg in node.args for part in _numbers(arg)):
                if words := _words(model, part):
                    raise ModelError(f'{part} is a word; ask for P({part} == "{words[0]}")')


def _numbers(term: Term) -> Iterator[Term]:
    """The parts that are used in arithmetic."""
    yield term
    if isinstance(term, t.Add | t.Mul | t.Div | t.Neg | t.Pow | t.Bracket):
        for child in term.children():
            yield from _numbers(child)
