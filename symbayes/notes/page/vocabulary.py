"""The commands and words that have a meaning in maths, in English, Spanish and Portuguese."""

import re
import unicodedata

from symbayes.families import DECLARED


def commands(names: str) -> frozenset[str]:
    return frozenset("\\" + name for name in names.split())


def plain(text: str) -> str:
    """In lower case and without accents."""
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()


_LOWER = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho"
_NAMES = f"{_LOWER} varsigma sigma tau upsilon phi chi psi omega".split()
GREEK = frozenset(_NAMES) | {name.capitalize() for name in _NAMES}
LETTERS = {
    **{rf"\{name}": name for name in (*GREEK, "ell", "varphi")},
    **{rf"\var{name}": name for name in ("epsilon", "theta", "rho")},
    **{chr(ord("α") + place): name for place, name in enumerate(_NAMES)},
    **{chr(ord("Α") + place): name.capitalize() for place, name in enumerate(_NAMES)},
    **{"ϕ": "phi", "ϵ": "epsilon", "µ": "mu", "ℓ": "ell"},
}


def _table(**kinds: dict[str, str]) -> dict[str, tuple[str, str]]:
    return {
        spelling: (kind, meaning)
        for kind, meanings in kinds.items()
        for meaning, spellings in meanings.items()
        for spelling in spellings.split()
    }


# Each spelling's kind of token, and its one meaning.
SYMBOLS = _table(
    RELATION={
        "=": "=",
        ":=": r"\coloneqq \triangleq \equiv \defeq \doteq ≡ ≔",
        "∝": r"\propto \varpropto ∝",
        "≈": r"\approx \simeq \cong \approxeq ≈ ≃",
        "~": r"\sim \thicksim ∼",
        "<": r"< \lt \ll",
        ">": r"> \gt \gg",
        "<=": r"\le \leq \leqslant ≤",
        ">=": r"\ge \geq \geqslant ≥",
        "!=": r"\ne \neq ≠",
        "in": r"\in ∈",
        "->": r"\to \rightarrow \longrightarrow \mapsto \leftarrow \gets →",
        ":": r": \colon",
        "other": r"\notin \subset \subseteq \supset \perp \nsim",
    },
    IMPLIES={
        "=>": r"\Rightarrow \implies \Longrightarrow \therefore ⇒",
        "<=>": r"\Leftrightarrow \iff \Longleftrightarrow \leftrightarrow ⇔",
    },
    PROSE={"for all": r"\forall ∀", "because": r"\because"},
    SIGN={"+": "+", "-": "- − –"},
    TIMES={"*": r"\cdot \times \ast \cdotp \bullet * × · ⋅"},
    SLASH={"/": r"/ \div ÷"},
    BIG={"sum": r"\sum ∑", "product": r"\prod ∏", "integral": r"\int ∫"},
    DOTS={"...": r"\dots \ldots \cdots \dotsc \dotsb \dotsm \hdots \vdots …"},
    INFINITY={"inf": r"\infty ∞"},
    LETTER={
        "partial": r"\partial ∂",
        "T": r"\top \intercal ⊤",
        "P": r"\Pr \Prob \P",
        "E": r"\E \EE",
        "d": r"\dd \diff \d",
        "not": r"\neg \lnot",
    },
    WORD={"Var": r"\Var \var", "Cov": r"\Cov \cov"},
    OPEN={"(": "(", "[": r"[ \lbrack", r"\{": r"\{ \lbrace", "floor": r"\lfloor"},
    CLOSE={")": ")", "]": r"] \rbrack", r"\}": r"\} \rbrace", "floor": r"\rfloor"},
    PIPE={"|": r"| \vert"},
    BAR={"|": r"\mid \given ∣"},
    ABS_OPEN={"|": r"\lvert"},
    ABS_CLOSE={"|": r"\rvert"},
    AND={"and": r"\cap \wedge \land \& ∩"},
    OR={"or": r"\cup \vee \lor ∪"},
    COMMA={",": ","},
    SEMICOLON={";": ";"},
    BANG={"!": "!"},
    PERCENT={"%": r"\%"},
    MARK={"'": r"' \prime ′ ’", "*": r"\star \dagger"},
    INFIX={"binomial": r"\choose", "fraction": r"\over"},
    CELL={"&": "&"},
    GAP={" ": r"\quad \qquad \hfill"},
    STOP={".": "."},
)

FRACTIONS = commands("frac dfrac tfrac cfrac nicefrac sfrac")
BINOMIALS = commands("binom dbinom tbinom")
ACCENTS = {
    rf"\{command}": accent
    for accent, spellings in {
        "bar": "bar overline widebar",
        "hat": "hat widehat",
        "tilde": "tilde widetilde",
        "check": "check",
        "dot": "dot",
    }.items()
    for command in spellings.split()
}
BOLD = commands("mathbf boldsymbol bm pmb vec underline mathbold symbf utilde boldmath")
UPRIGHT = commands("mathrm operatorname mathsf mathit mathtt mathcal mathbb mathscr mathds mathbbm")
TEXT = commands("text textrm textit textbf textsf texttt textnormal textup textsc mbox hbox emph")
SIZES = commands(" ".join(size + end for size in ("big", "Big", "bigg", "Bigg") for end in "lrm "))
SILENT = {" ", "~", "$", "\\ ", "\\\n", "\\\t", "\xa0", *commands(", ; : ! > /")} | commands(
    "displaystyle textstyle scriptstyle limits nolimits nonumber notag thinspace enspace "
    "negthinspace medspace thickspace space allowbreak displaybreak qedhere qed hline pause "
    "small footnotesize scriptsize tiny normalsize large Large LARGE huge Huge relax strut "
    "mathstrut xspace protect square blacksquare checkmark centering it sf cal bf rm"
)
# Their first argument says nothing. What follows it is read on.
DROPPED = commands(
    "label tag eqref ref color hspace vspace mspace noalign phantom hphantom vphantom textcolor "
    "colorbox cancelto class style cssId raisebox scalebox tikzmark"
)
WRAPPERS = commands(
    "mathopen mathclose boxed fbox ensuremath mathrel mathop mathbin mathord smash cancel "
    "bcancel xcancel alert alt structure uncover only onslide visible action lefteqn mathclap "
    "mathllap mathrlap shoveleft shoveright textcolor colorbox cancelto Aboxed"
)
ROWS = frozenset(
    (
        *("split", "aligned", "align", "alignat", "alignedat", "gathered", "gather"),
        *("multlined", "multline", "equation", "eqnarray", "array", "subequations"),
    )
)

FUNCTIONS = {
    **{name: name for name in ("exp", "log", "sin", "cos", "det", "max", "min", "logistic")},
    **{name: name for name in ("tan", "logit", "lim", "trace")},
    **{"ln": "ln", "arctan": "atan", "atan": "atan", "tr": "trace", "sen": "sin"},
    **dict.fromkeys(("expit", "invlogit", "ilogit"), "logistic"),
}
MOMENTS = {"E": "E", "Var": "Var", "var": "Var", "VAR": "Var", "V": "Var", "Cov": "Cov"}
MOMENTS |= {"cov": "Cov", "sd": "sd", "SD": "sd", "mode": "mode", "Mode": "mode", "moda": "mode"}

# Lower case, without hyphens. R's `dbeta` and the like are found by their `d`.
FAMILIES = {
    spelling: family
    for family, spellings in {
        "Bernoulli": "bernoulli bern ber",
        "Binomial": "binomial binom bin bi",
        "Poisson": "poisson poiss pois poi po",
        "Geometric": "geometric geom geo geometrica",
        "NegativeBinomial": "negativebinomial negbinomial negbinom negbin nbinom nb binneg "
        "binomialnegativa",
        "BetaBinomial": "betabinomial betabinom betabin betbin bb",
        "Beta": "beta bet be",
        "Uniform": "uniform unif uniforme u un",
        "InverseWishart": "invwishart iw wishartinv wishartinversa",
        "Gamma": "gamma gama gam ga g",
        "InverseGamma": "inversegamma invgamma invgam invga ig iga igamma gammainv gamainv gi "
        "gammainversa gamainversa",
        "Exponential": "exponential exponencial expon expo exp",
        "Normal": "normal norm n no gaussian",
        "LogNormal": "lognormal lnorm logn",
        "ChiSquared": "chisquared chisq jicuadrado",
        "ScaledInverseChiSquared": "scaledinversechisquared invchi invchisquared "
        "scaleinvchi scaledinvchi jicuadradoinversa",
        "Cauchy": "cauchy",
        "Laplace": "laplace",
        "Pareto": "pareto pa par",
        "StudentT": "studentt student",
        "Dirichlet": "dirichlet dir",
        "Multinomial": "multinomial multinom multin mult",
        "Categorical": "categorical cat categorica",
        "DiscreteUniform": "uniformediscreta",
        "Hypergeometric": "hipergeometrica",
        "LogUniform": "loguniforme",
        "HalfCauchy": "semicauchy",
        "BetaPrime": "betaprima",
        "GeneralisedGamma": "gammageneralizada",
        "MultivariateNormal": "normalmultivariante",
        "MultivariateStudentT": "studentmultivariante",
    }.items()
    for spelling in spellings.split()
}


def family_named(word: str) -> str | None:
    key = re.sub("[^a-z]", "", plain(word))
    exact = next((family.name for family in DECLARED if family.name.lower() == key), None)
    return exact or FAMILIES.get(key) or (FAMILIES.get(key[1:]) if key[:1] == "d" else None)


def any_of(pattern: str) -> re.Pattern[str]:
    """Whole words, parted by spaces; `_` is a space within a phrase."""
    return re.compile(rf"\b(?:{pattern.replace(' ', '|').replace('_', ' ')})\b")


# Words within a formula that start a remark.
CONNECTIVE = any_of(
    "for if and or where with when since as so by then thus hence otherwise because using is "
    "y e o ou si se para con com donde onde cuando quando entonces entao pues pois por"
)
