"""What may be asked of a build."""

from dataclasses import dataclass

LANGUAGES = ("en", "es")
LAYOUTS = ("article", "beamer")
FORMATS = ("latex", "markdown", "quarto", "html")
ENGINES = ("auto", "tex", "typst")


@dataclass(frozen=True)
class Options:
    """Without a `format`, the result is in the language of the template."""

    language: str = "en"
    layout: str = "article"
    format: str | None = None
    pdf: bool = False
    engine: str = "auto"
    fragment: bool = False
    variants: int | None = None
    seed: int = 1
