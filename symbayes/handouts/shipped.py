"""Where the templates and models that come with symbayes are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel holds them inside the package, a checkout beside it.
_ROOT = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
TEMPLATES, DERIVATIONS = _ROOT / "templates", _ROOT / "derivations"
LAYOUTS, COURSE = TEMPLATES / "layouts", TEMPLATES / "course"
HANDOUTS = {path.name.partition(".")[0]: path for path in sorted(TEMPLATES.glob("*.j2"))}
