"""Claims written as one line of text, for the tests of the checker."""

import re

import symbayes as sb
from symbayes.language.model import Declaration
from symbayes.language.queries import expression
from symbayes.logic.guards import conjuncts
from symbayes.proofs.judge import judge
from symbayes.terms.claim import Claim
from symbayes.terms.family import Joint
from symbayes.terms.tree import ONE, Sym

d, m, n = map(Sym, "dmn")
SHAPES = {
    **dict.fromkeys("ABCS", (d, d)),
    **dict.fromkeys("uvw", (d,)),
    **dict.fromkeys("YZ", (n,)),
    "X": (m, d),
    "R": (ONE, d),
}
ARRAYS = Declaration(Joint({}), {name: Sym(name, shape) for name, shape in SHAPES.items()})
RELATIONS = {"=": "=", "∝": "∝", "~": "~", "≺": "<", "≼": "<=", "≻": ">", "≽": ">="}


def read(line, model=None):
    """`left R right ; hypothesis ; ...`, where R has two spaces on each side. ∝ is in x."""
    declaration = sb.model(model).declaration if model else ARRAYS
    stated, *given = line.split(";")
    left, relation, right = re.split(r"  (\S)  ", stated.strip())
    sides = expression(left, declaration), expression(right, declaration)
    claim = Claim(sides[0], RELATIONS[relation], sides[1], ("x",) if relation == "∝" else ())
    hypotheses = [part for text in given for part in conjuncts(expression(text, declaration))]
    return claim, hypotheses, declaration.joint if model else None


def judged(line, model=None, search=True):
    return judge(*read(line, model), search=search)
