"""The commands and words that have a meaning in maths, in English, Spanish and Portuguese."""

import re
import unicodedata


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
    LETTER={"partial": r"\partial ∂", "T": r"\top \intercal ⊤", "P": r"\Pr", "not": r"\neg \lnot"},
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
    "mathstrut xspace protect square blacksquare checkmark centering it sf cal bf"
)
# How many arguments say nothing. What follows them is read on.
DROPPED = {
    **dict.fromkeys(commands("label tag eqref ref color hspace vspace mspace noalign"), 1),
    **dict.fromkeys(commands("phantom hphantom vphantom textcolor colorbox cancelto"), 1),
    **dict.fromkeys(commands("class style cssId raisebox scalebox tikzmark"), 1),
}
WRAPPERS = commands(
    "boxed fbox ensuremath mathrel mathop mathbin mathord smash cancel bcancel xcancel alert "
    "structure uncover only onslide visible action lefteqn mathclap mathllap mathrlap shoveleft "
    "shoveright textcolor colorbox cancelto Aboxed"
)
ROWS = frozenset(
    "split aligned align alignat alignedat gathered gather multlined multline equation eqnarray "
    "array subequations".split()
)

FUNCTIONS = {
    **{name: name for name in ("exp", "log", "sin", "cos", "det", "max", "min", "logistic")},
    **{name: name for name in ("tan", "logit", "lim", "trace")},
    **{"ln": "ln", "arctan": "atan", "atan": "atan", "tr": "trace", "sen": "sin"},
    **{"expit": "logistic"},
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
        "NegativeBinomial": "negativebinomial negbinomial negbinom negbin nbinom nb binneg",
        "BetaBinomial": "betabinomial betabinom betabin betbin bb",
        "Beta": "beta bet be",
        "Uniform": "uniform unif uniforme u un",
        "Gamma": "gamma gama gam ga g",
        "InverseGamma": "inversegamma invgamma invgam invga ig iga igamma gammainv gamainv gi "
        "gammainversa gamainversa",
        "Exponential": "exponential exponencial expon expo exp",
        "Normal": "normal norm n no gaussian",
        "LogNormal": "lognormal lnorm logn",
        "ChiSquared": "chisquared chisq",
        "ScaledInverseChiSquared": "scaledinversechisquared invchi scaleinvchi scaledinvchi",
        "Laplace": "laplace",
        "Pareto": "pareto pa par",
        "StudentT": "studentt student",
        "Dirichlet": "dirichlet dir",
        "Multinomial": "multinomial multinom multin mult",
        "Categorical": "categorical cat",
    }.items()
    for spelling in spellings.split()
}


def family_named(word: str) -> str | None:
    from symbayes.families import DECLARED

    key = re.sub("[^a-z]", "", plain(word))
    exact = next((family.name for family in DECLARED if family.name.lower() == key), None)
    return exact or FAMILIES.get(key) or (FAMILIES.get(key[1:]) if key[:1] == "d" else None)


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern.replace(' ', '|').replace('_', ' ')})\b")


# The rest are matched against `plain` text.
CONNECTIVE = _words(
    "for if and or where with when since as so by then thus hence otherwise because using is "
    "y e o ou si se para con com donde onde cuando quando entonces entao pues pois por"
)
# Prose that announces an equation to solve or a condition, and not an identity.
SOLVING = _words(
    r"solv\w* set setting equat(?:e|ing) satisf\w* such_that must requir\w* condition iff only_if "
    r"constraint\w* impos\w* match\w* choos\w* zero until resolv\w* igual(?:a|e)\w* despej\w* "
    r"tal_que tales_que tais_que debe\w* deve\w* condicion condicao restric\w* cero solo_si somente_se"
)
SUPPOSING = _words(
    r"if when whenever unless suppose assum\w* want need let defin\w* hypothes\w* so_that where "
    r"si cuando quando supon\w* queremos sea seja de_modo_que donde onde"
)
NEGATION = _words(
    r"not_true not_hold false wrong\w* incorrect\w* mistake\w* fallacy tempt\w* whether error "
    r"falso falsa erroneo errado incorret\w* falacia no_es_cierto nao_e_verdade"
)
THEREFORE = _words(
    r"so then thus hence therefore or and that is i\.e which gives simplifies to we get have "
    r"es decir o sea entonces luego por lo tanto resulta ou seja entao logo portanto assim"
)
NUMBER = _words(
    r"\d+ (?:two three four five six seven eight nine ten eleven twelve twenty hundred "
    r"tres cuatro cinco seis siete ocho nueve diez duas quatro sete oito nove dez)"
)
# Prose that announces a special case, a limit or an approximation.
SPECIAL = _words(
    r"uniform\w* flat constant\w* improper vague diffuse non-?informative jeffreys special "
    r"particular case limit\w* large approx\w* standard symmetr\w* equal(?:ly)? same substitut\w* "
    r"plug\w* plana impropia impropria caso especial grande aprox\w* sustitu\w* substitu\w* iguales"
)
FLAT = _words(
    r"uniform\w* flat is_constant constant_prior improper vague diffuse non-?informative equally "
    r"plana impropia impropria e_constante es_constante equiprob\w* igualmente"
)
LIKELIHOOD = _words(r"likelihood verosimilitud verossimilhanca")
MATRIX = _words(r"matri(?:x|z|ces|zes)")
_FAMILY_WORDS = _words(
    r"(?:negative.binomial|binomial.negativa) bernoulli binomial poisson geometric\w? beta "
    r"uniforme? gamm?a exponen[tc]ial normal gaussian\w? pareto cauchy laplace weibull jeffreys "
    r"multinomial dirichlet improper impropia impropria flat"
)


def families_in(prose: str) -> set[str]:
    """The families of distributions that some prose names."""
    words = set(_FAMILY_WORDS.findall(prose))
    return {"NegativeBinomial" if "negativ" in w else family_named(w) or w for w in words}
