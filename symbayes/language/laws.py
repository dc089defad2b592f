"""A call such as `Normal(0, sd=2)` to the law that it names."""

from collections.abc import Callable

from symbayes import families
from symbayes.errors import ModelError, suggestion
from symbayes.families import built
from symbayes.families.declaration import Declared
from symbayes.terms.evaluate import evaluate
from symbayes.terms.substitution import fresh, rewrite
from symbayes.terms.tree import Array, Bind, Call, Law, Num, Range, Sym, Term, Text

BUILT = {
    "Choice": "Choice({value: weight, ...})",
    "Mistyped": "Mistyped(word, p) or Mistyped(word, p, alphabet=K)",
    "Mixture": "Mixture([weights], [laws]), with one weight for each law",
    "Truncated": "Truncated(law, low, high), for a law on an interval",
    "Density": "Density(expression, low, high), after '~'",
}
NAMES = frozenset({family.name for family in families.DECLARED} | BUILT.keys())


def unknown_family(name: str) -> ModelError:
    short = {"N": "Normal", "U": "Uniform", "Bin": "Binomial", "Exp": "Exponential"}
    return ModelError(f"there is no family {name}{suggestion(short.get(name, name), NAMES)}")


def law(call: Call, read: Callable[[Term], Term], variable: Term | None = None) -> Law:
    """`read` resolves an argument; `variable` is what stands left of the `~`."""
    placed: list[Term] = []
    named: dict[str, Term] = {}
    for argument in call.args:
        match argument:
            case Call("=", (Text(key), value)):
                if key in named:
                    raise ModelError(f"{call.name} is given {key}= twice")
                named[key] = read(value)
            case Call("{}", columns):
                placed.append(Call("{}", tuple(map(read, columns))))
            case _:
                placed.append(read(argument))
    if call.name in BUILT:
        return _built(call.name, placed, named, variable)
    choices = families.named(call.name)
    if any(argument.has(Law) for argument in (*placed, *named.values())):
        raise ModelError(f"an argument of {call.name} is a distribution; give it a name with '~'")
    for family in choices:
        rest = [parameter.name for parameter in family.parameters[len(placed) :]]
        fits = len(placed) <= len(family.parameters) and set(rest) == named.keys()
        if fits and not any(family.keywords[: len(placed)]):
            return family(*placed, *(named[key] for key in rest))
    forms = " or ".join(map(_usage, choices))
    if len(placed) + len(named) == len(choices[0].parameters) and any(choices[0].keywords):
        raise ModelError(f"textbooks disagree on the parameters of {call.name}; write {forms}")
    raise ModelError(f"{call.name} is written {forms}")


def _usage(family: Declared) -> str:
    names = (p.name + "=" * (p.name in family.named) for p in family.parameters)
    return f"{family.name}({', '.join(names)})"


def _built(name: str, placed: list[Term], named: dict[str, Term], variable: Term | None) -> Law:
    match name, placed, list(named):
        case "Choice", [Call("{}", (Array(values), weights))], []:
            return built.CHOICE(_distinct(values), weights)
        case "Mistyped", [_, _], []:
            return built.MISTYPED(*placed)
        case "Mistyped", [_, _], ["alphabet"]:
            return built.MISTYPED_IN_ALPHABET(*placed, named["alphabet"])
        case "Mixture", [Array(weights), Array(laws)], [] if 0 < len(weights) == len(laws):
            kinds = {x.family.discrete(x.args) if isinstance(x, Law) else None for x in laws}
            if kinds not in ({True}, {False}):
                raise ModelError("the laws of a Mixture must be all discrete or all continuous")
            return built.MIXTURE(*placed)
        case "Truncated", [Law(family, args), _, _], [] if isinstance(family.domain(args), Range):
            return built.TRUNCATED(*placed)
        case "Density", [Bind("function") as function], []:
            return built.FORMULA(function)
        case "Density", [kernel, low, high], [] if variable is not None:
            x = variable if isinstance(variable, Sym) else Sym(fresh("t", kernel.free))
            kernel = rewrite(kernel, lambda node: x if node == variable else node)
            return built.FORMULA(Bind("function", x, Range(low, high), kernel))
    raise ModelError(f"{name} is written {BUILT[name]}")


def _distinct(values: tuple[Term, ...]) -> Array:
    if len({isinstance(value, Text) for value in values}) > 1:
        raise ModelError("the values of a Choice must be all numbers or all strings")
    seen = set()
    for value in values:
        if value.free:
            raise ModelError(f'a Choice is among numbers or strings; did you mean "{value}"?')
        known = value.value if isinstance(value, Num | Text) else evaluate(value, {})
        if known in seen:
            raise ModelError(f"the value {value} appears twice in a Choice")
        seen.add(known)
    return Array(values)
