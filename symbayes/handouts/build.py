"""From a source to its files."""

import csv
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from symbayes.api import drawing
from symbayes.errors import ModelError, suggestion
from symbayes.handouts import formats, pdf
from symbayes.handouts.draws import Rejected
from symbayes.handouts.options import Options
from symbayes.handouts.output import staged
from symbayes.handouts.page import Page
from symbayes.handouts.shipped import HANDOUTS, LAYOUTS
from symbayes.handouts.template import Template
from symbayes.proofs.proof import Proof

NATIVE = {".tex.j2": "latex", ".md.j2": "markdown", ".qmd.j2": "quarto", ".bayes": "latex"}
ATTEMPTS = 300  # at one sheet


@dataclass(frozen=True)
class Built:
    files: list[Path]  # all but the figures
    warnings: list[str]


def build(
    source: str | Path,
    folder: Path,
    options: Options = Options(),  # noqa: B008
    read: set[Path] | None = None,
    proofs: Mapping[str, Proof] | None = None,
) -> Built:
    """Writes all the files or none. The sources go to `read`, even if the build fails.

    The template knows `proofs` by that name.
    """
    return write(fill(source, options, set() if read is None else read, proofs or {}), folder)


def fill(
    source: str | Path, options: Options, read: set[Path], proofs: Mapping[str, Proof]
) -> list[Page]:
    """The pages, with everything on them derived and checked."""
    path, ending = _found(source)
    options = _settled(options, NATIVE[ending])
    name = re.sub(r"[^\w.-]+", "-", path.name.removesuffix(ending))
    template = Template(path, options, read, {"proofs": dict(proofs)})
    if ending == ".bayes":
        template = template.within(LAYOUTS / "model.tex.j2")
    try:
        pages = list(_pages(template, name, options))
    except ModelError as error:
        if ending == ".bayes" and error.file == str(template.path):  # which its author never saw
            raise type(error)(error.cause, file=str(path)) from error
        raise
    return [*pages, template.answers(f"{name}-answers", pages[::2])] if options.variants else pages


def write(pages: list[Page], folder: Path) -> Built:
    options, files, warnings = pages[0].options, list[Path](), list[str]()
    with staged(folder) as scratch:
        for page in pages:
            files += _sources(page, scratch) + [scratch / f"{page.name}.pdf"] * options.pdf
        if options.pdf:
            # Other programs set the pages, so threads are enough to use every core.
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                warnings = sum(pool.map(lambda page: _typeset(page, scratch), pages), [])
        if options.variants:
            files.append(_key(pages[:-1:2], scratch / f"{pages[-1].name}.csv"))
    return Built([folder / file.relative_to(scratch) for file in files], warnings)


def _found(source: str | Path) -> tuple[Path, str]:
    path = Path(source)
    path = path if path.is_file() else HANDOUTS.get(str(source), path)
    ending = next((ending for ending in NATIVE if path.name.endswith(ending)), None)
    if not path.is_file():
        hint = suggestion(str(source), HANDOUTS) or f" ({', '.join(HANDOUTS)})"
        raise ModelError(f"{source} is neither a file nor a shipped handout{hint}")
    if ending is None:
        raise ModelError(f"the name of a source must end in {', '.join(NATIVE)}", file=str(path))
    return path, ending


def _settled(options: Options, native: str) -> Options:
    format, engine = options.format or native, options.engine
    if options.fragment and (options.pdf or format == "html"):
        raise ModelError(
            "a fragment is LaTeX or Markdown for another document: it has no PDF or HTML"
        )
    if engine == "tex" and not shutil.which("pdflatex"):
        raise ModelError("pdflatex is not installed; --engine typst needs no TeX")
    if engine == "auto":
        engine = "tex" if shutil.which("pdflatex") else "typst"
    return replace(options, format=format, engine=engine)


def _pages(template: Template, name: str, options: Options) -> Iterator[Page]:
    """One page; or, for each variant, its solutions and then its sheet."""
    count, seen = options.variants or 1, set[tuple[str, ...]]()
    for variant in range(1, count + 1):
        stem = f"{name}-{variant:0{len(str(count))}}" if options.variants else name
        worked = f"{stem}-solutions" if options.variants else name
        cause = f"only {len(seen)} different sheet(s) can be drawn from it; widen its ranges"
        why = ModelError(cause, file=str(template.path))
        for attempt in range(ATTEMPTS):
            page = template.page(worked, variant, f"{options.seed}/{variant}/{attempt}", True)
            try:
                template.fill(page)
            except Rejected as error:
                if not page.draws.made:
                    raise
                cause = f"no draw in {ATTEMPTS} was accepted; in the last, {error.cause}"
                why = why if seen else ModelError(cause, error.line, error.file)
                continue
            if tuple(page.draws.made) not in seen:
                break
            if not page.draws.made:
                raise why
        else:
            raise why
        seen.add(tuple(page.draws.made))
        yield page
        if options.variants:
            sheet = template.page(stem, variant, f"{options.seed}/{variant}/{attempt}", False)
            template.fill(sheet)
            if sheet.draws.made != page.draws.made:
                cause = "a sheet and its solutions must draw the same: draw outside 'if solutions'"
                raise ModelError(cause, file=str(template.path))
            yield sheet


def _key(pages: list[Page], file: Path) -> Path:
    """The answers for a spreadsheet."""
    labels = list(dict.fromkeys(label for page in pages for label in page.key))
    with file.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(["variant", *labels])
        for variant, page in enumerate(pages, 1):
            writer.writerow([variant, *(page.key.get(label, "") for label in labels)])
    return file


def _sources(page: Page, scratch: Path) -> list[Path]:
    """Writes the page in each format that is wanted, and its figures."""
    options, inputs = page.options, page.folder
    tex = options.format == "latex" or options.pdf and options.engine == "tex"
    svg = options.format != "latex" or options.pdf and options.engine == "typst"
    for path, panels, columns in page.figures:
        kinds = {".pdf": tex or options.format == "quarto", ".svg": svg}
        files = [scratch / (path + end) for end, wanted in kinds.items() if wanted]
        drawing.save(panels, columns, files, page.notation.decimal_comma)
    writers = {
        ".tex": (tex, lambda: formats.latex(page)),
        ".md": (options.format == "markdown", lambda: formats.markdown(page)),
        ".qmd": (options.format == "quarto", lambda: formats.markdown(page)),
        ".html": (options.format == "html", lambda: formats.html(page, scratch, inputs)),
    }
    texts = {
        scratch / (page.name + end): text() for end, (wanted, text) in writers.items() if wanted
    }
    for file, text in texts.items():
        file.write_text(text, "utf-8", newline="\n")
    return list(texts)


def _typeset(page: Page, scratch: Path) -> list[str]:
    """Writes the PDF, and gives the warnings."""
    if page.options.engine == "tex":
        themed = bool(page.preamble) or page.is_whole
        return pdf.by_tex(scratch / f"{page.name}.tex", page.folder, themed)
    target = scratch / f"{page.name}.pdf"
    pdf.by_typst(lambda root: formats.typst(page, root, scratch, page.folder), target)
    return []
