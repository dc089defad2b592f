"""One formula on its own, outside any document."""

from collections.abc import Collection, Sequence

from lark import Tree

from symbayes.errors import ModelError
from symbayes.language.model import Declaration
from symbayes.notes.page.chains import chains
from symbayes.notes.page.documents import Passage
from symbayes.notes.page.tokens import Unreadable, tokenise
from symbayes.notes.reading.chances import randomised
from symbayes.notes.reading.fitting import fitted
from symbayes.notes.reading.letters import letters, nodes, outside_chances, renamed
from symbayes.notes.reading.names import Usage
from symbayes.notes.reading.resolve import readings
from symbayes.terms.notation import spelled
from symbayes.terms.tree import Moment, Sym, Term


def read_latex(text: str, model: Declaration | None = None) -> Term:
    """The likeliest reading of an expression such as `\\frac{a}{a+b}`, in a model's names."""
    return read_together([text], model)[0]


def read_together(
    texts: Sequence[str], model: Declaration | None = None, names: Collection[str] = ()
) -> list[Term]:
    """Expressions in which each name has one meaning. `names` are known to be variables."""
    usage, text = Usage(), ""
    symbols = model.symbols if model else {}
    try:
        trees = [_tree(text := each.strip().strip("$")) for each in texts]
        for tree in trees:
            usage.see(tree)
        known = usage.declaring({*symbols, *names}) if symbols or names else usage
        spellings = aliases({*symbols, *names})
        terms = [renamed(readings(tree, usage, known)[0].term, spellings) for tree in trees]
        if model:
            random = frozenset({*model.joint.variables, *model.joint.derived})
        else:
            inside = letters(*(arg for moment in nodes(Moment, *terms) for arg in moment.args))
            inside -= letters(*map(outside_chances, terms))
            random = frozenset(name for name in inside if name[0].isupper()) or inside
        shapes = {name: symbol.shape for name, symbol in symbols.items()}
        return fitted([randomised(term, random) for term in terms], shapes, usage.bold).terms
    except Unreadable as trouble:
        raise ModelError(f"in '{text[:80]}': {trouble}") from None
    except RecursionError:
        raise ModelError(f"in '{text[:80]}': it is nested too deep") from None


def aliases(names: Collection[str]) -> dict[str, str]:
    """For each of the names that reads back as another, such as y1 as y_1: that other to it."""
    found, usage = {}, Usage().declaring(names)
    for name in sorted(names):
        try:
            read = readings(_tree(spelled(name)), usage, usage)[0].term
        except Unreadable:
            continue
        if isinstance(read, Sym) and read.name not in names:
            found[read.name] = name
    return found


def _tree(text: str) -> Tree:
    found = chains(Passage("inline", text, "", (1,), tokenise(text)))
    if len(found) != 1 or found[0].relations:
        raise Unreadable("one expression is expected, with no relation or list")
    if isinstance(tree := found[0].sides[0].tree, Unreadable):
        raise tree
    return tree
