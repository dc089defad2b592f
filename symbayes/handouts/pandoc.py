"""From the template's language to another, through pandoc."""

import os
import re
import subprocess
from importlib import import_module
from pathlib import Path
from types import ModuleType

from symbayes.errors import ModelError
from symbayes.handouts.shipped import LAYOUTS

READERS = {".tex": "latex", ".md": "markdown"}


def extra(module: str, job: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise ModelError(
            f"{job} needs the extra 'pdf': pip install pypandoc-binary typst"
        ) from None


def convert(
    inputs: Path, body: str, suffix: str, writer: str, *options: str, folder: Path | None = None
) -> str:
    """A warning is an error: it means that something would be missing from the page.

    What the body takes in is looked for in `inputs`; pandoc runs in `folder`.
    """
    pandoc = extra("pypandoc", f"making {writer.partition('-')[0]} of {READERS[suffix]}")
    if suffix == ".tex":  # pandoc drops comments; the filter turns these back into them
        body = re.sub(
            r"^% (symbayes:.*)", r"\\begin{verbatim}\n\1\n\\end{verbatim}", body, flags=re.M
        )
        body = re.sub(r"(?<=\\endfirsthead).*?\\endhead", "", body, flags=re.S)
        body = body.replace("\\\\*\n", "\\\\\n")  # in a table, it would print the star
    command = [pandoc.get_pandoc_path(), "--from", READERS[suffix], "--to", writer, "--wrap=none"]
    command += ["--lua-filter", str(LAYOUTS / "filter.lua"), "--fail-if-warnings", *options]
    done = subprocess.run(
        command,
        input=body,
        capture_output=True,
        encoding="utf-8",
        cwd=folder,
        env=os.environ | {"TEXINPUTS": str(inputs.resolve())},
    )
    if done.returncode:
        complaint = done.stderr.removeprefix("[WARNING] ").partition("[WARNING]")[0]
        raise ModelError(f"pandoc: {complaint.strip()}")
    return done.stdout


def portable(markdown: str) -> str:
    """Derivations in the form that every renderer of Markdown takes between double dollars."""

    def aligned(found: re.Match[str]) -> str:
        rows = re.sub(r"\\tag\*\{", r"&& \\text{", found[1])
        rows = rows.replace(r"\!\left", r"\left")  # only TeX leaves a gap there to close
        return f"$$\n\\begin{{aligned}}{rows}\\end{{aligned}}\n$$"

    return re.sub(r"\$\$\\begin\{align\*\}(.*?)\\end\{align\*\}\$\$", aligned, markdown, flags=re.S)
