"""Imports run one way, and what is slow to load is loaded only when it is needed."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "symbayes"
LAYERS = [
    *("errors", "terms", "logic", "families", "language", "numeric", "proofs", "inference"),
    *("notes", "interactive", "api", "handouts", "shell", "commands", "cli", "pytest_plugin"),
    "__init__",
]


def running(node):
    """Every node but those that only a type checker sees."""
    if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from running(child)


def imports():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in running(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("symbayes"):
                for name in node.names:
                    yield layer, f"{node.module}.{name.name}"


def test_a_layer_imports_only_from_those_before_it():
    upward = {
        (layer, name)
        for layer, name in imports()
        if LAYERS.index(name.split(".")[1]) > LAYERS.index(layer)
    }
    assert upward == set()


@pytest.mark.parametrize(
    ("layer", "known"),
    [("logic", {"errors", "terms"}), ("numeric", {"errors", "terms", "families", "language"})],
)
def test_the_two_opinions_are_independent(layer, known):
    assert {name.split(".")[1] for one, name in imports() if one == layer} <= {layer, *known}


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        ("symbayes.cli.main(['--help'], standalone_mode=False)", ["sympy", "numpy", "flint"]),
        ("pytest.main(['-q', '-p', 'no:hypothesispytest'])", ["sympy", "flint"]),
        ("symbayes.model('p ~ Beta(a, b)').ask('E[p]').proof", ["sympy", "matplotlib", "jinja2"]),
    ],
)
def test_what_is_not_needed_is_not_loaded(arguments, absent, tmp_path):
    (tmp_path / "test_other.py").write_text("def test_other(): pass")
    code = f"import sys, pytest, symbayes.cli; {arguments}; print(set({absent}) & set(sys.modules))"
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.splitlines()[-1] == "set()", run.stderr
