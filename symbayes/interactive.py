"""Proofs written line by line, in the shell, a notebook or a script."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from symbayes.errors import ModelError
from symbayes.inference import marginals
from symbayes.language import queries
from symbayes.language.reading import is_condition
from symbayes.logic.guards import conjuncts
from symbayes.proofs import moves, reasons
from symbayes.proofs.chain import Board, Chain, Line, Move
from symbayes.proofs.display import conclusion, hypotheses, proof_text
from symbayes.proofs.judge import CANNOT
from symbayes.proofs.proof import Judgement, Proof, Reason, Rejected, Step
from symbayes.proofs.style import size
from symbayes.terms import functions as f
from symbayes.terms import tree as t
from symbayes.terms.claim import Claim, Verdict
from symbayes.terms.shapes import shape
from symbayes.terms.substitution import randoms, replaced, rewrite, spelt_out, substitute
from symbayes.terms.tree import Law, Prob, Sym, Term

if TYPE_CHECKING:
    from symbayes.api import Model

Formula = Any  # text, LaTeX, a SymPy expression, a number or a term
MOST_MOVES = 30


def calc(
    start: Formula,
    goal: Formula = None,
    *,
    assume: Formula = None,
    variable: str | None = None,
    model: Model | None = None,
) -> Calc:
    """A chain that starts from a formula. `variable` is the one in which `∝` is meant.

    >>> calc("(x + 1)^2").eq("x^2 + 2*x + 1").qed().verdict
    <Verdict.PROVED: 'proved'>
    """
    return Calc(start, goal, assume, variable, model)


@dataclass(frozen=True)
class _State:
    chain: Chain
    assumed: tuple[Term, ...]
    names: dict[str, Term]
    script: tuple[str, ...]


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
        self.model = model
        self._history: list[_State] = []
        self._names: dict[str, Term] = {}
        self.start = self._read(start)
        self.goal = None if goal is None else self._read(goal)
        assumed = () if assume is None else self._conditions(assume)
        slots = self.start.slots if isinstance(self.start, Prob) and self.start.given else ()
        values = (s.right for s in slots if isinstance(s, t.Rel))
        variables = (
            frozenset([variable])
            if variable
            else frozenset(v.name for v in values if isinstance(v, Sym))
        )
        options = {"goal": goal, "assume": assume, "variable": variable}
        stated = "".join(
            f", {key}={_literal(value)}" for key, value in options.items() if value is not None
        )
        opening = f"proof = {'model' if model else 'sb'}.calc({_literal(start)}{stated})"
        self._history.append(
            _State(Chain(self._board(assumed, {}), self.start, variables), assumed, {}, (opening,))
        )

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
        term = self._read(law)
        if not isinstance(term, Law):
            raise ModelError(f"{term} is not a distribution")
        line = Line("~", term, Reason(reasons.RECOGNISE))
        return self._take(line, f"follows({_literal(law)})", self._copy().restart(self._head))

    def also(self, formula: Formula) -> Calc:
        """Begins another chain of the same proof."""
        return self._push(self._copy().restart(self._read(formula)), f"also({_literal(formula)})")

    def admit(self, formula: Formula) -> Calc:
        """Takes an equality on trust. The proof is then `unchecked`."""
        chain, line = self._copy(), Line("=", self._read(formula), Reason(reasons.ADMITTED))
        chain.keep(line, Judgement(chain.claim(line), Verdict.UNCHECKED, reason=reasons.ADMITTED))
        return self._push(chain, f"admit({_literal(formula)})")

    def assume(self, condition: Formula) -> Calc:
        """Adds a hypothesis to the whole proof."""
        return self._with(self._conditions(condition), {}, f"assume({_literal(condition)})")

    def let(self, **names: Formula) -> Calc:
        """Names for formulas, to use in later lines."""
        used = self._board_symbols()
        for name in names.keys() & used:
            raise ModelError(f"{name} already means something in this proof")
        written = ", ".join(f"{name}={_literal(value)}" for name, value in names.items())
        return self._with(
            (), {name: self._read(value) for name, value in names.items()}, f"let({written})"
        )

    def use(self, lemma: Proof, /, **values: Formula) -> Calc:
        """Rewrites the last line by a finished proof, whose symbols may be given values."""
        ends, instance = (
            conclusion(lemma),
            {name: self._read(value) for name, value in values.items()},
        )
        if (
            ends.left is None
            or ends.relation not in "=~"
            or lemma.joint not in (None, self._chain.board.joint)
            or lemma.joint
            and instance
        ):
            raise ModelError("a lemma must prove an equality or a law, about this model or none")

        def meant(term: Term) -> Term:
            return substitute(lemma.unfolded(term), instance)

        left, right, chain = meant(ends.left), meant(ends.right), self._copy()
        if isinstance(right, Law) and isinstance(left, Prob):
            right = t.Density(right, left.slots[0].fields[2])
        left = next((node for node in chain.current.walk() if self._alike(node, left)), left)
        new = replaced(chain.current, left, right)
        if new == chain.current:
            raise ModelError(f"the last line has no {left}")
        line = Line("=", new, Reason(reasons.LEMMA))
        judgement = chain.board.judge(chain.claim(line), search=False)
        if judgement.verdict != Verdict.PROVED:
            for needed in map(meant, hypotheses(lemma)):
                if not self._holds(needed):
                    raise ModelError(f"the lemma needs {needed}; assume it first")
            if replaced(chain.current, left, right, under_binders=False) != new:
                raise ModelError("the lemma's symbols are bound in the last line")
            judgement = Judgement(chain.claim(line), lemma.verdict, axioms=lemma.axioms)
        chain.keep(line, judgement)
        chain.lemmas.append(lemma)
        given = "".join(f", {name}={_literal(value)}" for name, value in values.items())
        return self._push(chain, f"use(lemma_{len(chain.lemmas)}{given})")

    # Moves

    def bayes(self) -> Calc:
        """p(x | y) becomes p(y | x) p(x)/p(y)."""
        return self._move("bayes")

    def expectation(self) -> Calc:
        """A mean or a probability becomes an integral."""
        return self._move("expectation")

    def densities(self) -> Calc:
        """Inserts the model's densities, and its posterior where that has a law."""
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

    def substitute(self, **values: Formula) -> Calc:
        """Puts in values, which become hypotheses; with none, writes out the names."""
        given = {name: self._read(value) for name, value in values.items()}
        new = substitute(self._chain.current, given)
        new = new if given else spelt_out(new, self._names)
        if new == self._chain.current:
            raise ModelError("there is nothing to substitute in the last line")
        assumed = (*self._state.assumed, *(t.equal(Sym(n, shape(v)), v) for n, v in given.items()))
        chain = replace(self._copy(), board=self._board(assumed, self._names))
        written = ", ".join(f"{name}={_literal(value)}" for name, value in values.items())
        return self._take(
            Line("=", new, Reason(reasons.SUBSTITUTE)), f"substitute({written})", chain, assumed
        )

    # Help

    def undo(self) -> Calc:
        if len(self._history) == 1:
            raise ModelError("there is nothing to undo")
        self._history.pop()
        self._names = self._state.names
        return self

    def hint(self) -> Hint:
        """A next step from the last line. It is not taken."""
        for name, line in self._candidates():
            chain = self._copy()
            if chain.offer(line):
                return Hint(name, line)
        return Hint("qed()" if self._arrived else "", None)

    def finish(self) -> Calc:
        """Takes hints until there are no more."""
        chain, before = self._copy(), len(self._history)
        for _ in range(MOST_MOVES):
            if (hint := self.hint()).line is None:
                break
            self._take(hint.line, hint.move, chain := self._copy())
        if not self._arrived:
            del self._history[before:]
            raise ModelError(f"no way was found from {chain.current} to the goal {self.goal}")
        return self

    def why(self, number: int = -1) -> Why:
        """The rule, the hypotheses and the axioms of a step, counted from 1; by default the last."""
        proof = self._chain.proof()
        if not 0 < abs(number) <= len(proof.steps):
            raise ModelError(f"the proof has {len(proof.steps)} steps")
        step = proof.steps[number - (number > 0)]
        # On its own, a step shows just what it needs.
        alone = self._board(self._state.assumed, self._names).judge(step.claim, search=False)
        judgement = alone if alone.verdict == step.judgement.verdict else step.judgement
        return Why(
            replace(proof, steps=(replace(step, judgement=judgement, restarts=True),), lemmas=())
        )

    def qed(self) -> Proof:
        """The finished proof."""
        if not self._chain.steps or not self._arrived:
            raise ModelError(f"the chain has not reached {self.goal or 'anything'} yet")
        return replace(self._chain.proof(), script=self._script())

    def __repr__(self) -> str:
        chain = self._chain
        shown = [proof_text(chain.proof())] if chain.steps else []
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
        reached = (step.claim.right for step in self._chain.steps)
        return self.goal is None or _bare(self.goal) in map(_bare, reached)

    def _copy(self) -> Chain:
        """Its judge is its own, so that a line that is undone leaves no conditions."""
        chain = self._chain
        return replace(
            chain, board=chain.board.assuming(), steps=[*chain.steps], lemmas=[*chain.lemmas]
        )

    def _push(self, chain: Chain, command: str, assumed: tuple[Term, ...] | None = None) -> Calc:
        state = self._state
        self._history.append(
            _State(
                chain, assumed or state.assumed, self._names, (*state.script, f"proof.{command}")
            )
        )
        return self

    def _board(self, assumed: tuple[Term, ...], names: dict[str, Term]) -> Board:
        derivation = self.model.case.derivation if self.model else None
        try:
            if derivation is None:
                return Board.of(assumed, None, names)
            own = derivation.namer().names if derivation.model.definitions else {}
            own = {n: term for n, term in own.items() if n in derivation.model.definitions}
            return Board.of(
                [*derivation.hypotheses, *assumed], derivation.joint, own | names, derivation.order
            )
        except CANNOT as error:
            raise ModelError(f"the hypotheses cannot be used: {error}") from None

    def _board_symbols(self) -> set[str]:
        claims = (
            side for step in self._chain.steps for side in (step.claim.left, step.claim.right)
        )
        stated = t.Array((self.start, *claims, *self._chain.board.judge.hypotheses))
        return {*stated.free, *(self.model.declaration.symbols if self.model else ())}

    def _with(self, added: tuple[Term, ...], names: dict[str, Term], command: str) -> Calc:
        assumed, names = (*self._state.assumed, *added), self._names | names
        board = self._board(assumed, names)
        if (
            added
            and board.judge(Claim(t.ZERO, "=", t.ZERO), search=False).verdict != Verdict.PROVED
        ):
            raise ModelError("no values were found at which that and the other hypotheses all hold")
        self._names = names
        return self._push(replace(self._copy(), board=board), command, assumed)

    def _read(self, formula: Formula) -> Term:
        declaration = self.model.declaration if self.model else None
        symbols = {n: Sym(n, shape(term)) for n, term in self._names.items()}
        if declaration:
            symbols |= declaration.symbols
            declaration = replace(declaration, symbols=symbols)
        if isinstance(formula, str) and not re.search(r"\\|[_^]\{", formula):
            return substitute(queries.expression(formula, declaration), symbols)
        if isinstance(formula, str):
            from symbayes.notes.formula import read_latex

            formula = read_latex(formula)
        elif not isinstance(formula, Term):
            from symbayes.terms.symbolic import from_sympy

            formula = from_sympy(formula)
        return substitute(formula, symbols)

    def _conditions(self, stated: Formula) -> tuple[Term, ...]:
        parts = stated if isinstance(stated, list | tuple) else [stated]
        found = tuple(c for part in parts for c in conjuncts(self._read(part)))
        for condition in found:
            if not is_condition(condition):
                raise ModelError(f"{condition} is not a condition, such as 'a > 0'")
        return found

    def _alike(self, one: Term, other: Term) -> bool:
        """The same but for the order of terms and factors."""
        if one == other or type(one) is not type(other) or one.free != other.free:
            return one == other
        return size(one) == size(other) and self._holds(t.equal(one, other))

    def _holds(self, condition: Term) -> bool:
        with suppress(*CANNOT):
            return bool(self._chain.board.judge.checker.scope.trial().decide(condition))
        return False

    def _by_hand(self, method: str, relation: str, formula: Formula, why: str | None) -> Calc:
        words = (why or reasons.BY_HAND).replace("{", "{{").replace("}", "}}")
        command = f"{method}({_literal(formula)}{f', why={_literal(why)}' if why else ''})"
        return self._take(Line(relation, self._read(formula), Reason(words)), command, self._copy())

    def _take(
        self, line: Line, command: str, chain: Chain, assumed: tuple[Term, ...] | None = None
    ) -> Calc:
        claim = chain.claim(line)
        # A decimal is exact here, and not a rounded value as in typed notes.
        exact = replace(claim, left=_exact(claim.left), right=_exact(claim.right))
        judgement = replace(chain.board.judge(exact), claim=claim)
        if not judgement.verdict.confirmed:
            step = Step(judgement, line.reason, chain.restarted)
            attempt = replace(chain.proof(), steps=(*chain.steps, step))
            raise Rejected("\n".join(self._objections(chain, line, judgement)), attempt)
        chain.keep(line, judgement)
        if line.reason.message == reasons.RECOGNISE and isinstance(line.term, t.Density):
            head = self._head
            if (
                self.model
                and isinstance(head, Prob)
                and randoms(t.Array(head.slots)) == chain.variables
            ):
                chain.restart(head).conclude("~", line.term.law, reasons.NORMALISE)
        return self._push(chain, command, assumed)

    def _objections(self, chain: Chain, line: Line, judgement: Judgement) -> Iterator[str]:
        claim = judgement.claim
        refuted = judgement.verdict == Verdict.REFUTED
        yield f"this line {'does not follow' if refuted else 'could not be checked'}:"
        yield f"  {claim.left} {claim.relation} {claim.right}"
        yield f"  {judgement.counterexample or judgement.reason}"
        if line.relation == "=" and chain.variables:
            loose = chain.claim(replace(line, relation="∝"))
            if chain.board.assuming().judge(loose, search=False).verdict == Verdict.PROVED:
                yield "  it holds up to a constant factor: use prop"
                return
        symbols = sorted(
            {
                n
                for n in t.Array((claim.left, claim.right)).walk()
                if isinstance(n, Sym)
                and not n.shape
                and n.name in claim.left.free | claim.right.free
            },
            key=str,
        )
        guesses = [
            (test(x),) for test in (lambda x: x >= 0, lambda x: x > 0, f.integer) for x in symbols
        ]
        for guess in (*guesses, tuple(x > 0 for x in symbols))[:25]:
            if guess and not all(map(self._holds, guess)):
                if (
                    chain.board.assuming(*guess).judge(claim, search=False).verdict
                    == Verdict.PROVED
                ):
                    yield f"  it holds if {f.both(*guess)}: use assume({str(f.both(*guess))!r})"
                    return
        if not refuted:
            yield "  to take it on trust, use admit"

    def _moves(self) -> dict[str, tuple[Move, ...]]:
        """What each of the public moves tries, in turn."""
        inserted = (marginals.inserting(self.model.case.derivation),) if self.model else ()
        return {
            "expectation": (moves.expectation,),
            "densities": (moves.densities, *inserted),
            "bayes": (moves.bayes,),
            "drop_constants": (moves.drop_constants,),
            "collect": (moves.constants_out, moves.one_exponential, moves.collect),
            "complete_square": (moves.complete_square,),
            "recognise": (moves.recognise,),
            "integrate": (moves.integrate,),
            "simplify": (moves.simplify,),
            "expand": (moves.expand,),
            "factor": (moves.factor,),
        }

    def _proposal(self, name: str) -> Line | None:
        chain = self._chain
        seen = {self.start, *(step.claim.right for step in chain.steps)}
        lines = (chain.propose(move) for move in self._moves()[name])
        return next(
            (
                line
                for line in lines
                if line and (name in ("expand", "factor", "simplify") or line.term not in seen)
            ),
            None,
        )

    def _move(self, name: str) -> Calc:
        if (line := self._proposal(name)) is None:
            raise ModelError(f"{name} does not apply to {self._chain.current}; try hint()")
        return self._take(line, f"{name}()", self._copy())

    def _candidates(self) -> Iterator[tuple[str, Line]]:
        chain, current = self._chain, self._chain.current
        if isinstance(current, Law) and self._arrived or self.goal is not None and self._arrived:
            return
        nodes = list(current.walk())
        integral = any(isinstance(n, t.Bind) and n.kind == "integral" for n in nodes)
        if isinstance(current, Law):
            names: tuple[str, ...] = ()
        elif chain.variables and not integral:
            # Once the variable stands in one place, there is nothing left to collect.
            once = sum(isinstance(n, Sym) and n.name in chain.variables for n in nodes) == 1
            tidy = ("recognise",) if once else ("collect", "complete_square", "recognise")
            start = ("bayes",) if isinstance(current, Prob) else ()
            names = (*start, "drop_constants", "densities", *tidy)
        else:
            names = ("expectation", "densities", *("collect", "integrate") * integral, "simplify")
        for name in names:
            line = self._proposal(name)
            opaque = any(isinstance(n, Prob | t.Moment | t.Bind) for n in nodes)
            if line and (
                name != "simplify"
                or opaque
                or self.goal is None
                and size(line.term) < size(current)
            ):
                yield f"{name}()", line
        if self.goal is not None and not isinstance(self.goal, Law):
            for method, relation in (("eq", "="), ("prop", "∝"))[: 1 + bool(chain.variables)]:
                yield (
                    f"{method}({_literal(self.goal)})",
                    Line(relation, self.goal, Reason(reasons.BY_HAND)),
                )

    def _script(self) -> str:
        lines = ["import symbayes as sb", ""]
        for number, lemma in enumerate(self._chain.lemmas, 1):
            if lemma.script:
                lines += lemma.script.splitlines()[2:]
            else:  # the engine's: its conclusion is one step for the checker
                ends = conclusion(lemma)
                step = f"{'follows' if ends.relation == '~' else 'eq'}({_literal(lemma.unfolded(ends.right))})"
                lines += (
                    *self._model_lines(),
                    f"proof = model.calc({_literal(ends.left)}).{step}.qed()",
                )
            lines += (f"lemma_{number} = proof", "")
        return "\n".join(
            [*lines, *self._model_lines(), *self._state.script, "proof = proof.qed()", ""]
        )

    def _model_lines(self) -> list[str]:
        if self.model is None:
            return []
        stated = str(self.model.in_symbols).replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
        return ['model = sb.model("""', *(f"    {line}" for line in stated.splitlines()), '""")']


def _exact(term: Term) -> Term:
    return rewrite(term, lambda node: t.Num(node.value) if isinstance(node, t.Num) else node)


def _bare(term: Term) -> Term:
    """Without brackets and the nesting of sums and products, which a goal need not match."""

    def flat(node: Term) -> Term:
        if isinstance(node, t.Add | t.Mul):
            return (t.add if isinstance(node, t.Add) else t.mul)(*node.children())
        return node.term if isinstance(node, t.Bracket) else node

    return rewrite(term, flat)


def _literal(formula: Formula) -> str:
    """As it is written in a script."""
    if isinstance(formula, list | tuple):
        return f"[{', '.join(map(_literal, formula))}]"
    if not isinstance(formula, str | Term):
        from symbayes.terms.symbolic import from_sympy

        formula = from_sympy(formula)
    text = str(formula)
    plain = text.isprintable() and '"' not in text and not text.endswith("\\")
    return f'{"r" * (chr(92) in text)}"{text}"' if plain else repr(text)


@dataclass(frozen=True)
class Hint:
    move: str
    line: Line | None

    def __repr__(self) -> str:
        if self.line is None:
            return "nothing is left to do: qed()" if self.move else "no next step was found"
        return f"try {self.move}: {self.line.reason}\n  {self.line.relation} {self.line.term}"


@dataclass(frozen=True)
class Why:
    proof: Proof

    def __repr__(self) -> str:
        (step,) = self.proof.steps
        verdict = step.judgement.verdict
        how = "by the checker's normal form" if verdict == Verdict.PROVED else step.judgement.reason
        listed = {"hypotheses": hypotheses(self.proof), "axioms": self.proof.axioms}
        lines = (
            f"{word}: {', '.join(map(str, items)) or 'none'}" for word, items in listed.items()
        )
        claim = step.claim
        return "\n".join(
            [
                f"{claim.left} {claim.relation} {claim.right}",
                f"rule: {step.reason}",
                f"{verdict}: {how}",
                *lines,
            ]
        )
