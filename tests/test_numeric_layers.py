"""Within `numeric/`, too, imports run one way."""

import re
from pathlib import Path

import pytest

from symbayes import numeric

FORMULAS = ["calculus", "precise", "points", "counterexamples"]
MODELS = ["arrays", "measured", "compiled", "targets", "questions", "sampling", "integration"]
MODELS += ["marginal", "rbur", "quadrature", "simulate"]
FOLDER = Path(numeric.__file__).parent


@pytest.mark.parametrize("part", [path.stem for path in sorted(FOLDER.glob("[a-z]*"))])
def test_a_part_imports_only_from_those_before_it_in_its_half(part):
    half = FORMULAS if part in FORMULAS else MODELS
    text = "".join(
        f.read_text("utf-8") for f in (*FOLDER.glob(f"{part}.py"), *FOLDER.glob(f"{part}/*.py"))
    )
    assert set(re.findall(r"from symbayes\.numeric\.(\w+)", text)) <= {
        *half[: half.index(part) + 1]
    }
