"""A PDF by either route: pdflatex, or Typst where there is no TeX."""

import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from symbayes.errors import ModelError
from symbayes.handouts.pandoc import extra

OVERFULL = 5.0  # points past the margin that a reader would notice
PASSES, PATIENCE = 4, 300
RERUN = re.compile(r"Rerun(?! checks)")  # hyperref always loads a package of "Rerun checks"


def by_tex(tex: Path, inputs: Path, themed: bool = True) -> list[str]:
    """Writes the PDF beside `tex`, and returns what passes a margin. `inputs` is searched too.

    Only `themed` slides can show their navigation, which costs a second pass.
    """
    missing = re.compile(rf"^No file .*(\.(?:toc|lof|lot{'|nav' * themed}))", re.M)
    lists: dict[str, bytes | None] = {}  # that TeX reads back; it does not say if they change
    settings = {
        "TEXINPUTS": os.pathsep.join((".", str(inputs.resolve()), os.environ.get("TEXINPUTS", ""))),
        "SOURCE_DATE_EPOCH": "0",
        "openin_any": "p",  # TeX reads no hidden file, and none by an absolute or upward path
        "max_print_line": "10000",
    }
    with TemporaryDirectory() as scratch:
        command = ["pdflatex", "-no-shell-escape", "-interaction=batchmode", "-halt-on-error"]
        command += [f"-output-directory={scratch}", f"./{tex.name}"]
        settings["TEXMFOUTPUT"] = scratch
        for _ in range(PASSES):
            try:
                done = subprocess.run(
                    command,
                    cwd=tex.parent,
                    env=os.environ | settings,
                    capture_output=True,
                    stdin=subprocess.DEVNULL,
                    timeout=PATIENCE,
                )
            except subprocess.TimeoutExpired:
                raise ModelError(f"pdflatex did not finish in {PATIENCE} s") from None
            made = {file.suffix: file.read_bytes() for file in Path(scratch).iterdir()}
            log = made.get(".log", done.stderr).decode(errors="replace")
            if done.returncode or "Missing character" in log or ".pdf" not in made:
                raise ModelError(f"pdflatex: {complaint(log)}", file=tex.name)
            read, lists = lists, {end: made.get(end) for end in (*lists, *missing.findall(log))}
            if lists == read and not RERUN.search(log):
                break
    tex.with_suffix(".pdf").write_bytes(made[".pdf"])
    boxes = re.finditer(r"Overfull \\[hv]box \(([\d.]+)pt.*", log)
    return list(dict.fromkeys(f"{tex.name}: {b[0]}" for b in boxes if float(b[1]) > OVERFULL))


def complaint(log: str) -> str:
    """The one message of a log that matters, with the text at which TeX stopped."""
    error = re.search(r"^(?:! |(?=Missing character))(.*(?:\n {10,}\S.*)?)", log, re.M)
    if not error:
        return "it made no page"
    message = " ".join(error[1].split())
    stopped = re.search(r"^(?:l\.\d+|<argument>) (.*)", log[error.end() :], re.M)
    if re.search(r"File `.*\.(sty|cls)' not found", message):
        return f"{message} Install it, or build without TeX: --engine typst"
    return f"{message.rstrip('.')}, at: {stopped[1].strip()}" if stopped else message


def by_typst(source: Callable[[Path], str], pdf: Path) -> None:
    """`source(root)` gives the text, and puts its figures under `root`."""
    typst = extra("typst", "a PDF without TeX")
    with TemporaryDirectory() as root:
        text = source(Path(root))
        try:
            compiler = typst.Compiler(text.encode(), root=root, ignore_system_fonts=True)
            # Only for PDF/A does Typst refuse a missing glyph; otherwise it draws a box.
            pdf.write_bytes(compiler.compile(format="pdf", pdf_standards="a-2b", timestamp=0))
        except typst.TypstError as error:
            raise ModelError(f"Typst: {error.message}", file=pdf.name) from None
