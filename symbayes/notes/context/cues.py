"""The words of the prose that say how a formula is meant, in English, Spanish and Portuguese.

Each is matched against `plain` text.
"""

import re

from symbayes.notes.page.vocabulary import any_of, family_named

# Prose that announces an equation to solve or a condition, and not an identity.
SOLVING = any_of(
    r"solv\w* set setting equat(?:e|ing) satisf\w* such_that must requir\w* condition iff only_if "
    r"constraint\w* impos\w* match\w* choos\w* zero until resolv\w* igual(?:a|e)\w* despej\w* "
    r"tal_que tales_que tais_que debe\w* deve\w* condicion condicao restric\w* cero "
    r"solo_si somente_se"
)
# The formula may be a supposition.
SUPPOSING = any_of(
    r"if when whenever unless suppose assum\w* want need let defin\w* hypothes\w* so_that where "
    r"si cuando quando supon\w* queremos sea seja de_modo_que donde onde"
)
# The formula may be shown as a warning.
NEGATION = any_of(
    r"not_true not_hold (?:is|be)_(?:false|wrong|incorrect) wrongly incorrectly mistake\w* "
    r"common_error fallacy tempt\w* whether (?:es|e)_(?:fals[oa]|erroneo|errado|incorrec?to) "
    r"erro(?:r)?_(?:comun|comum|frecuente) falacia no_es_cierto nao_e_verdade"
)
# Nothing new is said.
THEREFORE = any_of(
    r"so then thus hence therefore or and that is i\.e which gives simplifies to we get have "
    r"es decir o sea entonces luego por lo tanto resulta ou seja entao logo portanto assim"
)
# A value may have been given in words.
NUMBER = any_of(
    r"\d+ (?:two three four five six seven eight nine ten eleven twelve twenty hundred "
    r"tres cuatro cinco seis siete ocho nueve diez duas quatro sete oito nove dez)"
)
# Prose that announces a special case, a limit or an approximation.
SPECIAL = any_of(
    r"uniform\w* flat constant\w* improper vague diffuse non-?informative jeffreys special "
    r"particular case limit\w* large approx\w* standard symmetr\w* equal(?:ly)? same substitut\w* "
    r"plug\w* plana impropia impropria caso especial grande aprox\w* sustitu\w* substitu\w* iguales"
)
# The prior may be flat.
FLAT = any_of(
    r"uniform\w* flat is_constant constant_prior improper vague diffuse non-?informative equally "
    r"plana impropia impropria e_constante es_constante equiprob\w* igualmente"
)
# An identity follows.
IDENTITY = any_of(
    r"identi(?:ty|dad|dade) note_that notice recall expand\w* rewrit\w* simplif\w* complet\w* "
    r"not[ae]\w*_que recordando desarroll\w* desenvolv\w* reescri\w* reescrev\w*"
)
# Another example may have begun.
ANOTHER = any_of(
    r"(?:an)?other instead alternativ\w* second prior\w* model\w* example new different if_we "
    r"otr[oa] outr[oa] segund[oa] previa inicial ejemplo exemplo nuev[oa] nov[oa] diferente"
)
PRIOR = any_of(
    r"prior_(?:mean|variance|expectation) (?:media|varian[zc]i?a)_(?:a_priori|inicial|previa)"
)
CORRELATED = any_of(r"correlat\w* correlac\w*")
POSTERIOR = any_of(r"posteriori? final")
LIKELIHOOD = any_of(r"likelihood verosimilitud verossimilhanca")
MATRIX = any_of(r"matri(?:x|z|ces|zes)")
# The words between a matrix and its size, and between a size and its matrix.
HAS_SIZE = re.compile(
    r"(?:is|be|has|es|sea|e|seja|of|de)(?: (?:an?|the|una|la|uma|of|de|design|matri[xz]|size"
    r"|dimensi?[oa][no]s?|order|orden|ordem|taman[oh]o?))*"
)
IS_NAMED = re.compile(r"(?:[a-z-]+ ){0,3}matrix")
_FAMILY_WORDS = any_of(
    r"(?:negative.binomial|binomial.negativa) bernoulli binomial poisson geometric\w? beta "
    r"uniforme? gamm?a exponen[tc]ial normal gaussian\w? pareto cauchy laplace weibull jeffreys "
    r"multinomial dirichlet improper impropia impropria flat"
)


def families_in(prose: str) -> set[str]:
    """The families of distributions that some prose names."""
    words = set(_FAMILY_WORDS.findall(prose))
    return {"NegativeBinomial" if "negativ" in w else family_named(w) or w for w in words}


_PARAMETERS = {
    "rate": "rate|tasa|taxa",
    "scale": "scale|escala",
    "var": "variance|varian[zc]i?a",
    "sd": "standard deviation|desviacion (?:estandar|tipica)|desvio.padrao",
    "precision": "precision|precisao",
}


def parameter_named(before: str, after: str) -> str:
    """The kind of parameter that the words on each side of a letter say it is."""
    for key, words in _PARAMETERS.items():
        named = re.search(rf"(?<!inverse )\b(?:{words})s?(?: parameter)?\s*$", before)
        if named or re.match(rf"\s*(?:is the|is its|es la|e a) (?:{words})\b", after):
            return key
    return ""
