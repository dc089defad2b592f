"""A chain in which each line is checked as it is entered."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from symbayes.errors import ModelError
from symbayes.inference.marginals import inserting
from symbayes.interactive import formulas
from symbayes.interactive.advice import Hint, Why, objections, promising
from symbayes.interactive.formulas import Formula, bare, call, exact
from symbayes.interactive.lemmas import cite, lemma_script
from symbayes.proofs import moves, reasons
from symbayes.proofs.chain import Board, Chain, Line, Move
from symbayes.proofs.hypotheses import for_all
from symbayes.proofs.judge import CANNOT
from symbayes.proofs.proof import Judgement, Proof, Reason, Rejected, Step
from symbayes.proofs.style import size
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim, Verdict
from symbayes.terms.shapes import matrices_in, shape
from symbayes.terms.substitution import randoms, spelt_out, substitute
from symbayes.terms.tree import Law, Prob, Sym, Term

if TYPE_CHECKING:
    from symbayes.api import Model

MOST_MOVES = 30
# What each of a user's moves tries, in turn.
MOVES: dict[str, tuple[Move, ...]] = {
    "bayes": (moves.bayes,),
    "expectation": (moves.expectation,),
    "densities": (moves.densities,),
    "drop_constants": (moves.drop_constants,),
    "collect": (moves.constants_out, moves.one_exponential, moves.collect),
    "complete_square": (moves.complete_square,),
    "recognise": (moves.recognise,),
    "integrate": (moves.integrate,),
    "simplify": (moves.simplify,),
    "expand": (moves.expand,),
    "factor": (moves.factor,),
}


def calc(
    start: Formula, goal: Formula = None, *, assume: Formula = None, variable: str | None = None
) -> Calc:
    """A chain that starts from a formula. `variable` is the one in which `∝` is meant.

    >>> print(calc("(x + 1)^2").eq("x^2 + 2*x + 1").qed().verdict)
    proved
    """
    return Calc(start, goal, assume, variable, None)


def _matrices(*terms: Term) -> dict[str, Term]:
    """A letter that one formula shows to be a matrix is one in the next."""
    return {matrix.name: matrix for matrix in matrices_in(*terms)}


@dataclass(frozen=True)
class _State:
    chain: Chain
    script: tuple[str, ...]
    assumed: tuple[Term, ...] = ()
    names: dict[str, Term] = field(default_factory=dict)


class Calc:
    """Each method checks its line, keeps it, and returns the chain. A line that does not follow
    raises an error and changes nothing."""

    def __init__(
        self,
        start: Formula,
        goal: Formula,
        assume: Formula,
        variable: str | None,
        model: Model | None,
    ) -> None:
        self.model, self._declaration = model, model.declaration if model else None
        assumed = () if assume is None else formulas.conditions(assume, self._declaration, {})
        self.start = formulas.read(start, self._declaration, _matrices(*assumed))
        assumed = tuple(for_all(each, self.start.free) for each in assumed)
        shown = _matrices(*assumed, self.start)
        self.goal = None if goal is None else formulas.read(goal, self._declaration, shown)
        slots = self.start.slots if isinstance(self.start, Prob) and self.start.given else ()
        values = {slot.right for slot in slots if isinstance(slot, t.Rel)}
        variables = [variable] if variable else [x.name for x in values if isinstance(x, Sym)]
        self._subject = t.Array((self.start, *map(t.Random, variables), *map(Sym, variables)))
        chain = Chain(self._board(assumed, {}), self.start, frozenset(variables))
        opening = call("calc", start, goal=goal, assume=assume, variable=variable)
        self._history = [
            _State(chain, (f"proof = {'model' if model else 'sb'}.{opening}",), assumed)
        ]

    # Lines

    def eq(self, formula: Formula, why: str | None = None) -> Calc:
        """The last line equals this."""
        return self._by_hand("eq", "=", formula, why)

    def prop(self, formula: Formula, why: str | None = None) -> Calc:
        """The last line is proportional to this, in the chain's variable."""
        if not self._chain.variables:
            raise ModelError("say in which variable ∝ is meant: calc(..., variable='x')")
        return self._by_hand("prop", "∝", formula, why)

    def gt(self, formula: Formula, why: str | None = None) -> Calc:
        return self._by_hand("gt", ">", formula, why)

    def lt(self, formula: Formula, why: str | None = None) -> Calc:
        return self._by_hand("lt", "<", formula, why)

    def follows(self, law: Formula) -> Calc:
        """The distribution that the chain began with is this law."""
        if not isinstance(term := self._read(law), Law):
            raise ModelError(f"{term} is not a distribution")
        line = Line("~", term, Reason(reasons.RECOGNISE))
        return self._take(self._copy().restart(self._head), line, call("follows", law))

    def also(self, formula: Formula) -> Calc:
        """Begins another chain of the same proof."""
        return self._push(self._copy().restart(self._read(formula)), call("also", formula))

    def admit(self, formula: Formula) -> Calc:
        """Takes an equality on trust. The proof is then `unchecked`."""
        chain, line = self._copy(), Line("=", self._read(formula), Reason(reasons.ADMITTED))
        chain.keep(line, Judgement(chain.claim(line), Verdict.UNCHECKED, reason=reasons.ADMITTED))
        return self._push(chain, call("admit", formula))

    def assume(self, condition: Formula) -> Calc:
        """Adds a hypothesis to the whole proof."""
        added = formulas.conditions(condition, self._declaration, self._state.names)
        return self._push(self._with(added, {}), call("assume", condition), added)

    def let(self, /, **names: Formula) -> Calc:
        """Names for formulas, to use in later lines."""
        sides = (side for step in self._chain.steps for side in (step.claim.left, step.claim.right))
        used = t.Array((self.start, *sides, *self._chain.board.judge.hypotheses)).free
        for name in names.keys() & {
            *used,
            *(self._declaration.symbols if self._declaration else ()),
        }:
            raise ModelError(f"{name} already means something in this proof")
        named = {name: self._read(formula) for name, formula in names.items()}
        return self._push(self._with((), named), call("let", **names), names=named)

    def use(self, lemma: Proof, /, **values: Formula) -> Calc:
        """Rewrites the last line by a finished proof, whose symbols may be given values."""
        chain = self._copy()
        cite(chain, lemma, {name: self._read(value) for name, value in values.items()})
        command = call("use", 0, **values).replace('"0"', f"lemma_{len(chain.lemmas)}", 1)
        return self._push(chain, command)

    # Moves

    def bayes(self) -> Calc:
        """p(x | y) becomes p(y | x) p(x)/p(y)."""
        return self._move("bayes")

    def expectation(self) -> Calc:
        """A mean or a probability becomes an integral."""
        return self._move("expectation")

    def densities(self) -> Calc:
        """Inserts the model's densities, or its posterior where that has a law."""
        return self._move("densities")

    def drop_constants(self) -> Calc:
        return self._move("drop_constants")

    def collect(self) -> Calc:
        """Collects powers, or expands the squares in an exponent."""
        return self._move("collect")

    def complete_square(self) -> Calc:
        return self._move("complete_square")

    def recognise(self) -> Calc:
        """Names the law whose kernel the last line is."""
        return self._move("recognise")

    def integrate(self) -> Calc:
        """Integrates, or sums, by a known normaliser."""
        return self._move("integrate")

    def expand(self) -> Calc:
        return self._move("expand")

    def factor(self) -> Calc:
        return self._move("factor")

    def simplify(self) -> Calc:
        return self._move("simplify")

    def substitute(self, /, **values: Formula) -> Calc:
        """Puts in values, which become hypotheses; with none, writes out the names."""
        given, current = {n: self._read(value) for n, value in values.items()}, self._chain.current
        new = substitute(current, given) if given else spelt_out(current, self._state.names)
        if new == current:
            raise ModelError("there is nothing to substitute in the last line")
        added = tuple(t.equal(Sym(name, shape(value)), value) for name, value in given.items())
        line = Line("=", new, Reason(reasons.SUBSTITUTE))
        return self._take(self._with(added, {}), line, call("substitute", **values), added)

    # Help

    def undo(self) -> Calc:
        if len(self._history) == 1:
            raise ModelError("there is nothing to undo")
        self._history.pop()
        return self

    def hint(self) -> Hint:
        """A next step from the last line. It is not taken."""
        for command, line in self._candidates():
            if self._copy().offer(line):
                return Hint(command, line)
        return Hint("qed()" if self._arrived else "", None)

    def finish(self) -> Calc:
        """Takes hints until there are no more."""
        before = len(self._history)
        while (hint := self.hint()).line and len(self._history) < before + MOST_MOVES:
            self._take(self._copy(), hint.line, hint.command)
        if not self._arrived:
            reached = self._chain.current
            del self._history[before:]
            raise ModelError(f"no way was found from {reached} to the goal {self.goal}")
        return self

    def why(self, number: int = -1) -> Why:
        """The rule, hypotheses and axioms of a step, counted from 1; by default of the last."""
        proof = self._chain.proof()
        if not 0 < abs(number) <= len(proof.steps):
            raise ModelError(f"the proof has {len(proof.steps)} steps")
        step = proof.steps[number - (number > 0)]
        # Judged on its own, a step shows just what it needs.
        alone = self._board(self._state.assumed, self._state.names).judge(step.claim, search=False)
        step = replace(step, judgement=alone) if alone.verdict == Verdict.PROVED else step
        return Why(replace(proof, steps=(step,), lemmas=()))

    def qed(self) -> Proof:
        """The finished proof."""
        if not self._chain.steps or not self._arrived:
            raise ModelError(f"the chain has not reached {self.goal or 'anything'} yet")
        stated = str(self.model.in_symbols) if self.model else ""
        text = "".join(f"    {line}\n" for line in stated.replace("\\", "\\\\").splitlines())
        model = [f"model = sb.model('''\n{text}''')"] if self.model else []
        cited = (
            lemma_script(lemma, place + 1, model) for place, lemma in enumerate(self._chain.lemmas)
        )
        lines = (
            "import symbayes as sb\n",
            *cited,
            *model,
            *self._state.script,
            "proof = proof.qed()\n",
        )
        return replace(self._chain.proof(), script="\n".join(lines))

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        self.qed().save(path, overwrite)

    def __repr__(self) -> str:
        chain = self._chain
        shown = [repr(chain.proof())] if chain.steps else []
        shown += [str(chain.current)] * (chain.restarted or not chain.steps)
        return "\n".join(shown + [f"goal: {self.goal}"] * (not self._arrived))

    def _repr_latex_(self) -> str | None:
        return self._chain.proof().latex() if self._chain.steps else None

    # Inside

    @property
    def _state(self) -> _State:
        return self._history[-1]

    @property
    def _chain(self) -> Chain:
        return self._state.chain

    @property
    def _head(self) -> Term:
        """The left side of the chain in hand."""
        chain = self._chain
        starts = [step.claim.left for step in chain.steps if step.restarts]
        return chain.current if chain.restarted else starts[-1] if starts else self.start

    @property
    def _arrived(self) -> bool:
        reached = (bare(step.claim.right) for step in self._chain.steps)
        return self.goal is None or bare(self.goal) in reached

    def _read(self, formula: Formula) -> Term:
        shown = _matrices(*self._state.assumed, self.start, self._chain.current)
        return formulas.read(formula, self._declaration, shown | self._state.names)

    def _copy(self, board: Board | None = None) -> Chain:
        """With a judge of its own, so that a line that is undone leaves no conditions."""
        chain = self._chain
        board = board or chain.board.assuming()
        return replace(chain, board=board, steps=[*chain.steps], lemmas=[*chain.lemmas])

    def _board(self, assumed: tuple[Term, ...], names: dict[str, Term]) -> Board:
        try:
            if self.model is None:
                return Board.of(assumed, None, names)
            model = self.model.case.derivation
            meant = model.model.names(self._subject)
            return Board.of([*model.hypotheses, *assumed], model.joint, meant | names, model.order)
        except CANNOT as error:
            raise ModelError(f"the hypotheses cannot be used: {error}") from None

    def _with(self, added: tuple[Term, ...], names: dict[str, Term]) -> Chain:
        """The chain under more hypotheses, which must fit what its steps have supposed."""
        board = self._board((*self._state.assumed, *added), self._state.names | names)
        possible = board.assuming(*self._chain.board.judge.conditions).judge
        if possible(Claim(t.ZERO, "=", t.ZERO), search=False).verdict != Verdict.PROVED:
            raise ModelError("no values were found at which that and the other hypotheses all hold")
        board.judge.conditions = self._chain.board.judge.conditions
        # A hypothesis may tie a factor that was dropped to the variable.
        for step in self._chain.steps if added else ():
            was_sound = step.claim.relation == "∝" and step.judgement.verdict.confirmed
            if was_sound and not board.assuming().judge(step.claim).verdict.confirmed:
                claim = step.claim
                raise ModelError(f"then {claim.left} ∝ {claim.right} would no longer hold")
        return self._copy(board)

    def _push(
        self,
        chain: Chain,
        command: str,
        added: tuple[Term, ...] = (),
        names: dict[str, Term] | None = None,
    ) -> Calc:
        state = self._state
        script, assumed = (*state.script, f"proof.{command}"), (*state.assumed, *added)
        self._history.append(_State(chain, script, assumed, state.names | (names or {})))
        return self

    def _by_hand(self, method: str, relation: str, formula: Formula, why: str | None) -> Calc:
        words = (why or reasons.BY_HAND).replace("{", "{{").replace("}", "}}")
        line = Line(relation, self._read(formula), Reason(words))
        return self._take(self._copy(), line, call(method, formula, why=why))

    def _take(self, chain: Chain, line: Line, command: str, added: tuple[Term, ...] = ()) -> Calc:
        claim = chain.claim(line)
        found = chain.board.judge(replace(claim, left=exact(claim.left), right=exact(claim.right)))
        judgement = replace(found, claim=claim)
        if not judgement.verdict.confirmed:
            steps = (*chain.steps, Step(judgement, line.reason, chain.restarted))
            raise Rejected(
                "\n".join(objections(chain, judgement)), replace(chain.proof(), steps=steps)
            )
        chain.keep(line, judgement)
        head = self._head
        posterior = (
            self.model
            and isinstance(head, Prob)
            and randoms(t.Array(head.slots)) == chain.variables
        )
        if (
            posterior
            and line.reason.message == reasons.RECOGNISE
            and isinstance(line.term, t.Density)
        ):
            chain.restart(head).conclude("~", line.term.law, reasons.NORMALISE)
        return self._push(chain, command, added)

    def _proposal(self, name: str) -> Line | None:
        """A move with several ways takes the first that leads somewhere new."""
        ways = MOVES[name]
        if name == "densities" and self.model:
            ways += (inserting(self.model.case.derivation),)
        seen = {self.start, *(step.claim.right for step in self._chain.steps)} if ways[1:] else ()
        lines = map(self._chain.propose, ways)
        return next((line for line in lines if line and line.term not in seen), None)

    def _move(self, name: str) -> Calc:
        if (line := self._proposal(name)) is None:
            raise ModelError(f"{name} does not apply to {self._chain.current}; try hint()")
        return self._take(self._copy(), line, f"{name}()")

    def _candidates(self) -> Iterator[tuple[str, Line]]:
        chain, goal = self._chain, self.goal
        if goal is not None and self._arrived:
            return
        unsolved = chain.current.has(Prob, t.Moment)
        for name in promising(chain):
            line = self._proposal(name)
            # On the way to a goal, simplifying may lead away from it.
            shorter = line and goal is None and size(line.term) < size(chain.current)
            if line and (name != "simplify" or unsolved or shorter):
                yield f"{name}()", line
        if goal is not None and not isinstance(goal, Law):
            yield call("eq", goal), Line("=", goal, Reason(reasons.BY_HAND))
            if chain.variables:
                yield call("prop", goal), Line("∝", goal, Reason(reasons.BY_HAND))
