"""How names and plain text are written in LaTeX, and a writer's own choices."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from symbayes.terms.tree import Random, Sym, Term

GREEK = {
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa"),
    *("lambda", "mu", "nu", "xi", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi"),
    *("omega", "varepsilon", "vartheta", "varphi", "ell", "Gamma", "Delta", "Theta", "Lambda"),
    *("Xi", "Pi", "Sigma", "Upsilon", "Phi", "Psi", "Omega"),
}
ACCENTS = {"bar": "bar", "hat": "hat", "tilde": "tilde"}
COMBINING = {"\u0304": "bar", "\u0302": "hat", "\u0303": "tilde"}
SPECIAL = {char: "\\" + char for char in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "\n": " ",
}


def escape(words: str) -> str:
    """`words` as LaTeX that prints them and does nothing else."""
    return words.translate(str.maketrans(SPECIAL))


@dataclass(frozen=True)
class Notation:
    """`names` gives the LaTeX for any variable, function or family."""

    names: Mapping[str, str] = field(default_factory=dict)
    density: str = "p"
    choose: bool = False  # {n \choose k} in place of \binom{n}{k}
    decimal_comma: bool = False
    translate: Callable[[str], str] = str  # for the few words inside formulas

    def name(self, name: str) -> str:
        return self.names.get(name) or spelled(name)

    def among(self, terms: Iterable[Term]) -> Notation:
        """This notation, changed where two of the terms' names would look the same."""
        used = {n.name for term in terms for n in term.walk() if isinstance(n, Sym | Random)}
        names, taken = dict(self.names), set()
        for name in sorted(used, key=lambda name: (name not in self.names, name)):
            square = name.replace("2", "", 1)  # sigma2 beside a sigma is not its square
            lookalike = "^{2}" in spelled(name) and square in used and name not in names
            if self.name(name) in taken or lookalike:
                names[name] = upright(name)
            taken.add(names.get(name) or spelled(name))
        if r"\pi" in taken:
            names.setdefault("PI", upright("PI"))
        if "e" in taken:
            names.setdefault("exp(1)", upright("e"))
        return replace(self, names=names)


def upright(word: str) -> str:
    return rf"\mathrm{{{escape(word)}}}" if word.isascii() else rf"\text{{{escape(word)}}}"


def spelled(name: str) -> str:
    r"""`theta_0` is \theta_{0}, `ybar` is \bar{y}, `sigma2` is \sigma^{2}, `dose` is upright."""
    bare = name.rstrip("'")
    primes = name[len(bare) :]
    head, *tails = bare.replace("#", "iota_").split("_")
    if not head or not all(tails):
        return upright(bare) + primes
    if tails and tails[0] in ACCENTS:
        head += tails.pop(0)
    power = ""
    if tails[-1:] == ["star"]:
        power, tails = "^{*}", tails[:-1]
    if (numbered := re.fullmatch(r"(\D+)(\d+)", head)) and _letter(numbered[1]):
        head, number = numbered.groups()
        if number == "2" and head in ("sigma", "tau", "s", "σ", "τ") and not power:
            power = "^{2}"
        else:
            tails.insert(0, number)
    letter = _letter(head)
    if letter is None and not all(map(str.isdigit, tails)):
        return upright(bare) + primes
    below = ",".join(tail if tail.isdigit() else _letter(tail) or upright(tail) for tail in tails)
    written = (letter or upright(head)) + (f"_{{{below}}}" if below else "") + power
    return f"{{{written}}}{primes}" if power and primes else written + primes


def _letter(word: str) -> str | None:
    """One letter, Latin or Greek, perhaps with an accent."""
    word = unicodedata.normalize("NFKD", word)
    for ending, accent in (ACCENTS | COMBINING).items():
        if word.endswith(ending) and (under := _letter(word.removesuffix(ending))):
            return rf"\{accent}{{{under}}}"
    if len(word) == 1 and not word.isascii():
        *kind, word = unicodedata.name(word, "?").lower().replace("lamda", "lambda").split()
        if kind[:1] != ["greek"]:
            return None
        word = word.title() if "capital" in kind else word
    return "\\" + word if word in GREEK else word if len(word) == 1 else None
