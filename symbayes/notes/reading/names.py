"""Which syntax trees are names, and how a document uses each name.

Names are spelled as in the model language: theta_0, ybar, y', theta_star, sigma2.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from lark import Token, Tree

from symbayes.notes.page.vocabulary import GREEK, family_named
from symbayes.terms.notation import spelled

INDICES = frozenset("ij")
# The endings of the name of a new observation.
NEW = ("tilde", "_star", "'", "_new", "_rep", "_pred", "_nuevo", "_novo", "_n+1", "_N+1")


class Name(NamedTuple):
    letter: str
    accents: str = ""
    below: tuple[str, ...] = ()  # the pieces of the subscript
    marks: str = ""
    bold: bool = False

    def __str__(self) -> str:
        return self.letter + self.accents + "".join(f"_{part}" for part in self.below) + self.marks

    @property
    def squared(self) -> str:
        return str(self._replace(accents=self.accents + "2"))


def root(name: str) -> str:
    """The letter of a name: y for ybar_1 and for y_new."""
    head = name.partition("_")[0].rstrip("'2")
    for accent in ("bar", "hat", "tilde", "check", "dot"):
        head = head.removesuffix(accent) or head
    return head


def original(name: str) -> str:
    """y, for a new observation such as ytilde or y_new."""
    return next((name.removesuffix(mark) for mark in NEW if name.endswith(mark)), name) or name


def is_greek(name: str) -> bool:
    return root(name) in GREEK


def bare(tree: Any) -> Any:
    """The tree without a product of one factor, or braces, around it."""
    while isinstance(tree, Tree) and tree.data in ("product", "group") and len(tree.children) == 1:
        tree = tree.children[0]
    return tree


def spell(tree: Any) -> str:
    return str(tree) if isinstance(tree, Token) else "".join(tree.scan_values(lambda _: True))


def items(tree: Any) -> list[Any]:
    return tree.children if bare(tree).data == "items" and (tree := bare(tree)) else [tree]


def sections(tree: Any) -> list[list[Any]]:
    """The lists that bars or semicolons part."""
    parts = bare(tree).children[::2] if bare(tree).data == "parts" else [tree]
    return [items(part) for part in parts]


def scripts(tree: Any) -> tuple[Any, Any, Any]:
    """A factor without its outermost scripts; its subscript; its superscript."""
    found: dict[str, Any] = {}
    while tree.data in ("sub", "sup") and tree.data not in found:
        found[tree.data], tree = tree.children[1], tree.children[0]
    return tree, found.get("sub"), found.get("sup")


def _pieces(script: Tree) -> tuple[str, ...]:
    pieces: list[str] = []
    for item in items(script):
        parts = item.children if item.data == "product" else [item]
        letters = [spell(part) for part in parts]
        word = len(letters) > 2 and all(map(str.isalpha, letters)) and set(letters) - set("ijk")
        pieces += ["".join(letters)] if word else letters
    return tuple(pieces)


def name_of(tree: Any) -> Name | None:
    tree = bare(tree)
    if not isinstance(tree, Tree):
        return None
    first, last = tree.children[0], tree.children[-1]
    if tree.data in ("letter", "word", "string"):
        return Name(" ".join(str(first).split()))
    if tree.data == "accent":
        name = name_of(last)
        if first == "bold":
            return name and name._replace(bold=True)
        name = name or Name(f"({spell(last)})")
        return name._replace(accents=name.accents + str(first))
    if tree.data not in ("sub", "mark", "sup") or not (name := name_of(first)):
        return None
    if tree.data == "sub":
        return name._replace(below=name.below + _pieces(last))
    if tree.data == "mark":
        return name._replace(marks=name.marks + {"'": "'", "*": "_star"}.get(str(last), f"_{last}"))
    return name._replace(marks=f"{name.marks}_{spell(last)}") if _is_label(last) else None


def _is_label(script: Tree) -> bool:
    """As in y^{(1)}, theta^{(t-1)} and y^{rep}; but x^{(a+b)} is a power."""
    match bare(script):
        case Tree("word", _):
            return True
        case Tree("bracket", ["(", inner, _]):
            text = spell(inner)
            return text.isdigit() or text.removesuffix("+1").removesuffix("-1") in set("ijklmrst")
    return spell(script) in ("rep", "new", "obs", "old", "mis")


def lifted(tree: Any) -> Any:
    r"""The tree with \sigma^2_0 written as \sigma_0^2, and \sigma^{2*} likewise."""
    match tree:
        case Tree("sub" | "mark", [Tree("sup", [base, power]), after]) if name_of(base):
            return Tree("sup", [Tree(tree.data, [base, after]), power])
    return tree


def square_of(tree: Any) -> Name | None:
    match lifted(bare(tree)):
        case Tree("sup", [base, power]) if spell(power) == "2":
            return name_of(base)
        case Tree("bracket", ["(", inner, _]):
            return square_of(inner)
    return None


def arguments(tree: Any) -> Tree | None:
    """The bracket that a factor such as (x), (x)^2 or (x)! starts with."""
    while isinstance(tree, Tree) and tree.data in ("sup", "factorial", "group"):
        tree = bare(tree.children[0])
    is_bracket = (
        isinstance(tree, Tree) and tree.data == "bracket" and tree.children[0] in ("(", "[", r"\{")
    )
    return tree if is_bracket else None


def is_letter(tree: Any, *letters: str) -> bool:
    return isinstance(tree, Tree) and tree.data == "letter" and tree.children[0] in letters


@dataclass
class Usage:
    """What a chain, or a whole document, shows of its names."""

    alone: set[str] = field(default_factory=set)  # stand as numbers, with no bracket after them
    called: set[str] = field(default_factory=set)  # come before (x) or (x, y)
    barred: set[str] = field(default_factory=set)  # come before (x | y)
    random: set[str] = field(default_factory=set)  # have a law, or a density
    squares: set[str] = field(default_factory=set)  # whose square is a variable in its own right
    shares: set[str] = field(default_factory=set)  # are taken from 1
    bound: set[str] = field(default_factory=set)  # by a sum or a product
    limits: set[str] = field(default_factory=set)  # are what a sum or a product runs to
    differentials: set[str] = field(default_factory=set)
    operators: set[str] = field(default_factory=set)
    bold: set[str] = field(default_factory=set)
    capitals: set[str] = field(default_factory=set)  # X, where x is its value
    # "circle" for 2 pi; "prime" for a transpose; "angle" for a cosine
    hints: set[str] = field(default_factory=set)
    declared: set[str] = field(default_factory=set)  # by a model

    def update(self, other: Usage) -> None:
        for key, names in vars(other).items():
            vars(self)[key] |= names

    def declaring(self, names: Collection[str]) -> Usage:
        """This usage, where a model has settled what its own names mean."""
        names = set(names)
        squares = {name.replace("2", "", 1) for name in names if "^{2}" in spelled(name)}
        return replace(
            self,
            squares=(self.squares | squares) - names,
            capitals=self.capitals - names,
            random=self.random - {"pi", "e"} | names & {"pi", "e"},
            shares=self.shares - {"pi"},
            differentials=self.differentials - {"pi"},
            declared=names,
        )

    def see(self, tree: Tree) -> None:
        nodes = list(tree.iter_subtrees())
        self.operators |= {str(node.children[0]) for node in nodes if node.data == "big"}
        calculus = "integral" in self.operators
        for node in nodes:
            match node:
                case Tree("product", parts):
                    self._product(parts, calculus)
                case Tree("function", ["cos"]):
                    self.hints.add("angle")
                case Tree("over", ["root", _, inner]) if "pi" in inner.scan_values(bool):
                    self.hints.add("circle")
                case Tree("mark", [base, "'"]) if not (name := name_of(base)) or name.bold:
                    self.hints.add("prime")
                case Tree("terms", [Tree() as one, "-", other]) if spell(one) == "1":
                    self.shares.add(str(name_of(other)))
                case Tree("over", [_, top, Tree("product", [first, *rest])]) if len(rest) == 1:
                    if is_letter(first, "d", "partial") and spell(top).startswith(spell(first)):
                        second = top.data == "product" and top.children[0].data == "sup"
                        self._variable(
                            scripts(rest[0])[0] if second else rest[0], self.differentials
                        )
                case Tree("comparison", [left, "=", right]):
                    variable, value = name_of(left), name_of(right)
                    if (
                        variable
                        and value
                        and variable.letter == value.letter.upper() != value.letter
                    ):
                        self.capitals.add(variable.letter)

    def see_variables(self, trees: Iterable[Tree], stated: bool = False) -> None:
        for tree in trees:
            self._variable(tree, self.random)
            name = name_of(tree)
            if stated and name and len(name.letter) == 1 and name.letter.isupper():
                self.capitals.add(name.letter)

    def _variable(self, tree: Tree, names: set[str]) -> None:
        if square := square_of(tree):
            self.squares.add(str(square))
        if name := square or name_of(tree):
            names.add(str(name))

    def _product(self, parts: Sequence[Any], calculus: bool) -> None:
        for part, following in zip(parts, [*parts[1:], None], strict=True):
            if isinstance(part, Token):
                continue
            core, below, above = scripts(part)
            if core.data == "big" and below and core.children[0] != "integral":
                first = below.children[0] if below.data == "comparison" else below
                self.bound |= {str(name_of(item)) for item in items(first)}
                self.limits.add(spell(above) if above else "")
            if part.data == "number" and is_letter(following, "pi"):
                self.hints.add("circle")
            name = name_of(part) or name_of(core)
            if name is None:
                continue
            if name.bold:
                self.bold.add(name.letter)
            if (
                name == Name(name.letter[0].upper(), marks="'")
                and isinstance(following, Tree)
                and name_of(following)
            ):
                self.hints.add("prime")
            bracket = arguments(following)
            if calculus and is_letter(part, "d") and isinstance(following, Tree):
                self._variable(following, self.differentials)
            elif bracket and name_of(part):
                self._call(name, sections(bracket.children[1]))
            else:
                self.alone.add(str(name))

    def _call(self, name: Name, parts: list[list[Tree]]) -> None:
        simple = all(name_of(item) or square_of(item) for item in parts[0])
        if len(parts) > 1:
            self.barred.add(name.letter)
        if simple or len(parts) > 1 or len(parts[0]) > 1:
            self.called.add(str(name))
        if name.letter in ("p", "P", "f", "pi") or len(parts) > 1 and family_named(name.letter):
            self.see_variables(parts[0])
