"""A name before a bracket: a function, a probability, a moment, a law, or just a factor."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lark import Token, Tree

from symbayes import families
from symbayes.notes.page.tokens import Unreadable
from symbayes.notes.page.vocabulary import MOMENTS, family_named, plain
from symbayes.notes.reading import chances, operators
from symbayes.notes.reading.names import (
    Name,
    arguments,
    bare,
    is_letter,
    items,
    name_of,
    root,
    scripts,
    sections,
    spell,
    square_of,
)
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.tree import Term

if TYPE_CHECKING:
    from symbayes.notes.reading.resolve import Resolver

FUNCTION_LETTERS = frozenset(("f", "g", "h", "F", "G", "L", "ell", "Phi", "varphi"))
# After a `~`, these name laws as well.
LAW_LETTERS = {"B": "Binomial Beta", "Gamma": "Gamma", "beta": "Beta", "P": "Poisson"}
LAW_LETTERS |= {"E": "Exponential", "exp": "Exponential"}
INVERSES = {"logit": "logistic", "logistic": "logit", "tan": "atan"}
# With the dimension as a subscript.
VECTORS: dict[str | None, str] = {
    "Normal": "MultivariateNormal",
    "StudentT": "MultivariateStudentT",
}
KEYWORDS = {"variance": "var", "sigma2": "var", "sigma": "sd", "prec": "precision", "taxa": "rate"}
KEYWORDS |= {"tasa": "rate", "escala": "scale", "varianza": "var", "variancia": "var"}
KEYWORDS |= {"desv": "sd"}


def applied(
    resolver: Resolver, head: Tree, rest: list[Any], after_number: bool
) -> list[Term] | None:
    """If `head` is applied to what follows: the result. Its arguments are taken from `rest`."""
    if scripts(head)[0].data == "function":
        return [_function(resolver, head, rest)]
    if is_letter(head, "Delta") and rest and name_of(rest[0]):
        raise Unreadable("an increment, or a product with Delta")
    bracket = arguments(rest[0]) if rest else None
    if bracket and (many := _vector_family(head)) and len(spell(head.children[0])) > 1:
        law = _law(resolver, many, sections(bracket.children[1]))
        return [_dressed(resolver, law, rest.pop(0))]
    if head.data == "sub" and (found := _subscripted(resolver, head, bracket, rest)):
        return [found]
    name, power = name_of(head), None
    if name is None and head.data == "sup":
        name, power = name_of(head.children[0]), head.children[1]
    if name is None or bracket is None or name.marks == "'" and "prime" in resolver.chain.hints:
        if name and len(name.letter) > 1 and (name.letter in MOMENTS or name.letter == "Gamma"):
            raise Unreadable(f"{name} has no bracket after it")
        return None
    functional = name.letter in (*MOMENTS, "Gamma", "B", "f", "g", "h", "F")
    lone = len(sections(bracket.children[1])[0]) == 1
    if power and lone and not functional and str(name) in resolver.chain.alone:
        return None
    term = _call(resolver, name, bracket, after_number)
    if term is None:
        return None
    if power and isinstance(term, t.Call) and (term.name not in f.ARITY or term.name == "Phi"):
        term = t.Call(f"{term.name}^{spell(power)}", term.args)
    elif power:
        term = resolver.raised(term, power)
    return [_dressed(resolver, term, rest.pop(0))]


def _dressed(resolver: Resolver, term: Term, factor: Tree) -> Term:
    """A call with the powers and factorials that follow its bracket."""
    if factor.data == "bracket":
        return term
    inner = _dressed(resolver, term, bare(factor.children[0]))
    if factor.data == "sup":
        return resolver.raised(inner, factor.children[1])
    return f.factorial(inner) if factor.data == "factorial" else inner


def _function(resolver: Resolver, head: Tree, rest: list[Any]) -> Term:
    core, below, above = scripts(head)
    name = str(core.children[0]).replace("ln", "log")
    if (
        below
        and name in ("max", "min")
        and (sample := operators.extreme(resolver, name, below, rest))
    ):
        return sample
    if name == "lim" or below and name != "log":
        raise Unreadable("a limit" if name == "lim" else f"{name} over a set")
    if above and spell(above) == "-1":
        if name not in INVERSES:
            raise Unreadable(f"the inverse of {name}")
        name, above = INVERSES[name], None
    if not rest:
        raise Unreadable(f"{name} has no argument")
    bracket = arguments(rest[0])
    inside = f"{name}(x)^k as {name}(x^k)"
    options = (inside, "") if name == "log" else ("", inside)
    if bracket and (bare(rest[0]) is bracket or not resolver.choose(f"{name} power", *options)):
        listed = [item for part in sections(bracket.children[1]) for item in part]
        found = [None if spell(item) == "..." else resolver.value(item) for item in listed]
        values = operators.undotted(found, name)
        term = _dressed(resolver, _elementary(name, values), rest.pop(0))
    else:
        end = (
            1 if rest[0] and getattr(rest[0], "data", "") == "group" else _argument(resolver, rest)
        )
        parts, rest[:] = rest[:end], rest[end:]
        if isinstance(parts[0], Token):
            raise Unreadable(f"{name} has no argument")
        term = _elementary(name, [resolver.product(resolver.factors(parts))])
    if below and spell(below) != "e":
        term = t.Div(term, f.log(resolver.value(below)))
    elif spell(head) == "log" and not resolver.chain.alone:  # in arithmetic, the base is in doubt
        base = resolver.choose("base", "", "logarithms to base 10", "logarithms to base 2")
        term = t.Div(term, f.log(int(base.split()[-1]))) if base else term
    return resolver.raised(term, above) if above else term


def _argument(resolver: Resolver, rest: list[Any]) -> int:
    """How many parts make the argument of a function without brackets, as in log 2 pi."""
    if isinstance(rest[0], Tree) and scripts(rest[0])[0].data in ("big", "function"):
        return len(rest)
    end = 2 if len(rest) > 1 and name_of(rest[0]) and _is_call(resolver, rest[0], rest[1]) else 1
    stops = (
        place
        for place, part in enumerate(rest)
        if place >= end
        if part == "*" or isinstance(part, Tree) and scripts(part)[0].data in ("function", "big")
    )
    stop = next(stops, len(rest))
    options = ("a function of the whole product after it", "a function of the next factor alone")
    return stop if stop > end and resolver.choose("argument", *options) == options[0] else end


def _is_call(resolver: Resolver, head: Tree, following: Any) -> bool:
    name, bracket = name_of(head), arguments(following)
    return bool(name and bracket and _call(resolver, name, bracket, False))


def _elementary(name: str, values: list[Term]) -> Term:
    if name not in ("max", "min") and len(values) != 1:
        raise Unreadable(f"{name} takes one argument")
    x = values[0]
    if isinstance(x, t.Bind) and x.kind == name and not values[1:]:
        return x
    if name == "tan":
        return t.Div(f.sin(x), f.cos(x))
    return f.log(t.Div(x, 1 - x)) if name == "logit" else t.Call(name, tuple(values))


def _call(resolver: Resolver, name: Name, bracket: Tree, after_number: bool) -> Term | None:
    parts = sections(bracket.children[1])
    flat = [item for part in parts for item in part]
    letter, document = name.letter, resolver.document
    if str(name) in document.declared and len(flat) == 1 and letter not in ("p", "P", "E"):
        return None
    is_event = any(bare(item).data in ("comparison", "meet", "union") for item in flat)
    if letter in ("indicator", "I") and is_event:
        return f.indicator(resolver.condition(bracket))
    plain_name = name._replace(bold=False) == Name(letter)
    if plain_name and (special := _special(resolver, letter, parts)):
        return special
    if letter in MOMENTS and (
        letter != "V"
        or len(parts) > 1
        or "E" in document.called
        and str(name) not in document.alone
    ):
        if not plain_name and name.below != (spell(flat[0]),):
            raise Unreadable("a mean is taken over a law that a script names")
        return chances.moment(resolver, MOMENTS[letter], parts)
    family = family_named(letter) if plain_name else None
    if family and (letter[1:] and letter != "beta" or letter in ("N", "U") and len(flat) > 1):
        if letter == "Exp" and len(flat) == 1:
            return f.exp(resolver.value(flat[0]))
        if letter != "gamma" or len(flat) > 1:
            return _law(resolver, family, parts)
    if not (after_number and letter == "pi") and (found := chances.chance(resolver, name, parts)):
        return found
    if len(flat) == 1 and not _is_function(resolver, name, flat[0], after_number):
        return None
    if plain_name and letter == "psi" and len(flat) == 1 and "psi" not in document.alone:
        return f.digamma(resolver.value(flat[0]))
    if str(name) == "psi'" and len(flat) == 1 and "psi" not in document.alone:
        return f.trigamma(resolver.value(flat[0]))
    values = tuple(chances.operands(resolver, flat))
    if letter in f.ARITY and f.ARITY[letter] != len(values) or letter in ("beta", "gamma", "if"):
        letter += "_"
    return t.Call(str(name._replace(letter=letter)), values)


def _is_function(resolver: Resolver, name: Name, argument: Tree, after_number: bool) -> bool:
    """Whether name(argument) is a call and not a product."""
    spelling, document = str(name), resolver.document
    if any(str(name_of(node)) == spelling for node in argument.iter_subtrees()):
        return False
    if (
        spelling in resolver.chain.alone
        and name.letter not in ("f", "g", "h")
        or spelling in ("e", "n")
    ):
        return False
    if name.letter == "pi" and after_number:
        return False
    if name_of(argument) or square_of(argument) and spelling not in document.alone:
        return True
    known = (
        spelling in document.called
        or name.letter in FUNCTION_LETTERS
        or name.letter in ("psi", "P")
    )
    return known and spelling not in document.alone - {"f", "g", "h"} or len(name.letter) > 7


def _special(resolver: Resolver, letter: str, parts: list[list[Tree]]) -> Term | None:
    match letter, [len(part) for part in parts]:
        case ("Gamma", [1]) | ("B" | "beta", [2]) | ("Phi", [1]):
            name = {"Gamma": "gamma", "Phi": "Phi"}.get(letter, "beta")
            return t.Call(name, tuple(map(resolver.value, parts[0])))
        case "B", [1, 2]:
            x, a, b = (resolver.value(item) for part in parts for item in part)
            return t.Mul((f.beta(a, b), f.betainc(a, b, x)))
    return None


def _subscripted(
    resolver: Resolver, head: Tree, bracket: Tree | None, rest: list[Any]
) -> Term | None:
    """Indicators, and the functions that take one argument as a subscript."""
    letter, script = spell(head.children[0]), bare(head.children[1])
    inside = bare(script.children[1]) if script.data == "bracket" else script
    if letter in ("I", "indicator") and inside.data == "comparison":
        return f.indicator(resolver.condition(inside))
    if bracket is None or letter not in ("I", "indicator", "Gamma"):
        return None
    args = items(bracket.children[1])
    if script.data == "bracket" and inside.data == "items" and len(args) == 1:
        term = f.indicator(f.both(*resolver.compared(args[0], "in", script)))
    elif letter == "Gamma" and len(args) == 1:
        term = f.multigamma(resolver.value(args[0]), resolver.value(script))
    elif letter == "I" and len(args) == 2:
        term = f.betainc(*map(resolver.value, args), resolver.value(script))
    elif letter == "I" and _is_bessel(resolver, spell(script), bracket):
        term = f.besseli(resolver.value(script), resolver.value(args[0]))
    else:
        return None
    return _dressed(resolver, term, rest.pop(0))


def _is_bessel(resolver: Resolver, order: str, bracket: Tree) -> bool:
    """Elsewhere, I_1(theta) is an information."""
    circular = order == "0" and "angle" in resolver.document.hints
    return circular or order in ("0", "1") and "kappa" in spell(bracket)


def distributed(resolver: Resolver, tree: Tree) -> Term:
    """The left side of a `~`, as a `Prob`."""
    if bare(tree).data == "bracket":
        tree = bare(tree).children[1]
    elif tree.data == "product" and len(tree.children) == 2 and is_letter(tree.children[0], "p"):
        return resolver.value(tree)
    return chances.probability(resolver, sections(tree), events=False)


def stated_law(resolver: Resolver, tree: Tree) -> Term:
    """The right side of a `~`."""
    match tree:
        case Tree("product", [*words, Tree("bracket", [_, inner, _])]) if words:
            word = "".join(spell(part) for part in words if isinstance(part, Tree))
            word = word.removeprefix("iid").replace("chi2", "chisquared")
            parts = sections(inner)
            if many := _vector_family(words[-1]):
                return _law(resolver, many, parts)
            if named := LAW_LETTERS.get(word) or family_named(word):
                family = resolver.choose("law", *named.split()) if " " in named else named
                law = _law(resolver, family, parts if len(parts) == 1 else parts[-1:])
                return law.law if isinstance(law, t.Density) else law
            raise Unreadable(f"the law {word[:30]} is not known")
        case Tree("product", [only]) if all(scripts(only)) and spell(scripts(only)[0]) == "chi":
            return families.named("ChiSquared")[0](resolver.value(scripts(only)[1]))
    return resolver.value(tree)


def _vector_family(word: Any) -> str | None:
    """The family that a name has with a dimension as its subscript."""
    if getattr(word, "data", "") != "sub":
        return None
    return VECTORS.get(family_named(spell(word.children[0])))


def _law(resolver: Resolver, name: str, parts: list[list[Tree]]) -> Term:
    """A law, or its density where a point comes first."""
    choices = families.named(name)
    flat = [item for part in parts for item in part]
    count = len(choices[0].parameters)
    if len(flat) not in (count, count + 1):
        raise Unreadable(f"{name} takes {count} parameter{'s' * (count > 1)}")
    keys, values = [], []
    for item in flat:
        key = ""
        if item.data == "comparison" and item.children[1:-1] == ["="]:
            key, item = plain(spell(item.children[0])), item.children[-1]
        keys.append(KEYWORDS.get(key, key))
        values.append(resolver.value(item))
    args = values[-count:]
    family = _parametrised(resolver, choices, keys[-1], flat[-1])
    if name == "Binomial" and _is_chance(args[0]) and not _is_chance(args[1]):
        args.reverse()
    if name == "Pareto" and not keys[-1]:
        options = ("Pareto(shape, minimum)", "Pareto(minimum, shape)")
        args = args if resolver.choose(name, *options) == options[0] else args[::-1]
    if name in ("Geometric", "NegativeBinomial", "StudentT") and not keys[-1]:
        resolver.choices["doubt"] = f"{name} as in the model language"
    return t.Density(family(*args), values[0]) if len(flat) > count else family(*args)


def _is_chance(term: Term) -> bool:
    return (
        term in [t.Sym(name) for name in ("p", "theta", "pi")]
        or isinstance(term, t.Num)
        and 0 < term.value < 1
    )


def _is_inverse(term: Term) -> bool:
    """Whether it is one over a letter that stands for a precision."""
    match term:
        case t.Div(t.ONE, t.Sym(name)):
            return root(name) in ("tau", "lambda", "kappa", "phi")
    return False


def _parametrised(resolver: Resolver, choices: list[Any], key: str, last: Tree) -> Any:
    by_key = {family.parameters[-1].name: family for family in choices}
    if key in by_key or len(by_key) == 1:
        return by_key.get(key, choices[0])
    keys = [key for key in ("var", "rate", "sd", "precision", "scale") if key in by_key]
    raised = (power := scripts(bare(last))[2]) and spell(power) in ("2", "-1")
    if "var" in keys and (raised or _is_inverse(resolver.value(last))):
        keys = ["var"]
    elif "var" in keys and (name := name_of(last)) and name.letter == "sigma":
        keys = ["sd", "var"]
    name = choices[0].name
    options = {f"{name} by its {key}": key for key in keys}
    return by_key[options[resolver.choose(name, *options)]]
