"""A chain of checked steps, as the engine and the shell both build it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from symbayes.logic.probability import is_probabilistic
from symbayes.logic.scope import Scope
from symbayes.proofs.hypotheses import is_definition, own_support, scope_of
from symbayes.proofs.judge import Judge
from symbayes.proofs.neatness import neat
from symbayes.proofs.proof import Judgement, Proof, Reason, Step
from symbayes.proofs.style import Order, Style
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim, Verdict
from symbayes.terms.family import Joint
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import randoms, spelt_out
from symbayes.terms.tree import Sym, Term, equal


def definitions(names: Mapping[str, Term]) -> list[Term]:
    return [equal(Sym(name, shape(term)), term) for name, term in names.items()]


@dataclass(frozen=True)
class Board:
    """What is in force while a proof is written: hypotheses, a model, names and a style."""

    judge: Judge
    style: Style

    @staticmethod
    def of(
        hypotheses: Iterable[Term],
        joint: Joint | None = None,
        names: Mapping[str, Term] = {},
        order: Order | None = None,
    ) -> Board:
        stated = list(hypotheses)
        scope = scope_of((h for h in stated if not is_definition(h)), joint)
        return Board(
            Judge((*stated, *definitions(names)), joint), Style(scope, order or Order(), names)
        )

    @property
    def joint(self) -> Joint | None:
        return self.judge.joint

    @property
    def scope(self) -> Scope:
        return self.style.scope

    def assuming(self, *hypotheses: Term) -> Board:
        """For one more proof, whose conditions stay its own."""
        scope = self.scope.trial().assuming(hypotheses)
        return Board(self.judge.assuming(hypotheses), replace(self.style, scope=scope))


@dataclass(frozen=True)
class Line:
    """A proposed next line."""

    relation: str
    term: Term
    reason: Reason
    routine: bool = False


Move = Callable[[Board, Term, frozenset[str]], Line | None]


@dataclass
class Chain:
    """`variables` are those of each `∝`."""

    board: Board
    current: Term
    variables: frozenset[str] = frozenset()
    steps: list[Step] = field(default_factory=list)
    lemmas: list[Proof] = field(default_factory=list)
    restarted: bool = False

    def restart(self, left: Term) -> Chain:
        self.current, self.restarted = left, True
        return self

    def claim(self, line: Line) -> Claim:
        variables = tuple(sorted(self.variables)) if line.relation == "∝" else ()
        return Claim(self.current, line.relation, line.term, variables)

    def keep(self, line: Line, judgement: Judgement) -> None:
        shown = tuple(map(self.board.style.condition, judgement.conditions))
        judgement = replace(judgement, conditions=tuple(dict.fromkeys(shown)))
        self.steps.append(Step(judgement, line.reason, self.restarted, line.routine))
        self.current, self.restarted = line.term, False

    def offer(self, line: Line | None) -> bool:
        """Takes a line only if it is new and is proved."""
        if line is None or line.term == self.current:
            return False
        judgement = self.board.judge(self.claim(line), search=False)
        if judgement.verdict == Verdict.PROVED:
            self.keep(line, judgement)
        return judgement.verdict == Verdict.PROVED

    def step(self, relation: str, term: Term, message: str, routine: bool = False) -> bool:
        return self.offer(Line(relation, term, Reason(message), routine))

    def conclude(self, relation: str, term: Term, message: str) -> None:
        """Takes a line whatever its verdict, unless it only repeats the last."""
        if term != self.current or self.restarted or not self.steps:
            line = Line(relation, term, Reason(message))
            self.keep(line, self.board.judge(self.claim(line)))

    def propose(self, move: Move) -> Line | None:
        return move(self.board, self.current, self.variables)

    def apply(self, *moves: Move, routine: bool = False) -> bool:
        """Each move in turn, where it applies; whether any did."""
        lines = (self.propose(move) for move in moves)
        marked = (replace(line, routine=True) if line and routine else line for line in lines)
        return sum(map(self.offer, marked)) > 0

    def proof(self) -> Proof:
        """With the names that the steps use, and the hypotheses that speak of their symbols."""
        judge, names = self.board.judge, self.board.style.names
        claims = [step.claim for step in self.steps]
        used = set[str]().union(*(claim.left.free | claim.right.free for claim in claims))
        used = used.union(*(c.free for step in self.steps for c in step.judgement.conditions))
        joint = judge.joint or Joint({})
        asked = randoms(t.Array(tuple(side for c in claims for side in (c.left, c.right))))
        used = used.union(*(v.factor.free - joint.variables.keys() for v in joint.ancestors(asked)))
        used = used.union(*(spelt_out(Sym(name), names).free for name in used))
        stated = [h for h in judge.hypotheses if h not in definitions(names)]
        # A variable's own support holds somewhere, so it matters only if the variable does.
        owners = {h: v.name for v in joint.variables.values() for h in own_support(v)}

        def bears(h: Term) -> bool:
            if h in owners:
                return owners[h] in used
            linked = bool(h.free & (used | joint.variables.keys()))
            return linked or judge.joint is None or is_probabilistic(h)

        while linked := [h for h in stated if bears(h) and not h.free <= used]:
            used = used.union(*(h.free for h in linked))
        stated = [neat(h) for h in stated if bears(h)]
        stated = [h for h in stated if h.free or is_probabilistic(h)]  # as w + (1 - w) == 1 is not
        for name in reversed(list(names)):
            used |= names[name].free if name in used else set()
        kept = {name: term for name, term in names.items() if name in used}
        return Proof(tuple(self.steps), tuple(stated), kept, tuple(self.lemmas), judge.joint)
