"""The interactive shell, and the `%%bayes` cell of a notebook."""

from __future__ import annotations

import ast
import code
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import symbayes
from symbayes.errors import ModelError

if TYPE_CHECKING:
    from symbayes.api import Model

BANNER = """symbayes: SymPy and symbayes (as sb) are loaded, and 1/2 is a fraction. Try

    globe = sb.model("pi ~ Beta(a, b); y ~ Binomial(N, pi); observe y")
    proof = globe.calc("p(pi | y)")
    proof.bayes().hint()
"""


class ExactFractions(ast.NodeTransformer):
    """1/2 becomes a SymPy fraction. Other integers stay Python's, so that all else works."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        whole = all(
            type(part.value) is int
            if isinstance(part, ast.Constant)
            else isinstance(part, ast.BinOp | ast.UnaryOp | ast.operator | ast.unaryop)
            for part in ast.walk(node)
        )
        self.generic_visit(node)
        if whole and isinstance(node.op, ast.Div):
            node.left = ast.Call(ast.Name("__exact__", ast.Load()), [node.left], [])
        return ast.fix_missing_locations(node)


def namespace(model: Model | None) -> dict[str, Any]:
    """SymPy's names, symbols for the usual letters, and the model with a symbol for each name."""
    import sympy

    names = {name: getattr(sympy, name) for name in sympy.__all__}
    names |= {letter: sympy.Symbol(letter) for letter in "abkmntxyz"}
    if model is not None:
        for name, symbol in model.declaration.symbols.items():
            names[name] = sympy.IndexedBase(name) if symbol.shape else sympy.Symbol(name)
        names["model"] = model
    return names | {"sb": symbayes, "sympy": sympy, "__exact__": sympy.S}


def start(model: Model | None) -> None:
    banner = BANNER + ("\nYour model is `model`.\n" if model else "")
    names = namespace(model)
    if find_spec("IPython") is None:
        print(f"{banner}\nFor completion and history, install IPython: pip install ipython")
        names["init_printing"]()
        Console(names).interact("", "")
        return
    from IPython.terminal.ipapp import TerminalIPythonApp

    app = TerminalIPythonApp.instance(user_ns=names, display_banner=False)
    app.initialize([])
    shell: Any = app.shell
    shell.ast_transformers.append(ExactFractions())
    shell.set_custom_exc((KeyboardInterrupt,), lambda *_, **__: print("interrupted"))
    register(shell)
    names["init_printing"](ip=shell, use_latex=False)
    print(banner)
    app.start()


class Console(code.InteractiveConsole):
    """Python's own console, for when IPython is not installed."""

    def runsource(self, source: str, filename: str = "<input>", symbol: str = "single") -> bool:
        try:
            if code.compile_command(source) is None:
                return True
            tree = ExactFractions().visit(ast.parse(source, filename, symbol))
        except (SyntaxError, ValueError):
            return super().runsource(source, filename, symbol)
        self.runcode(compile(tree, filename, symbol))
        return False

    def showtraceback(self) -> None:
        if isinstance(error := sys.exception(), ModelError):
            self.write(f"{error}\n")
        else:
            super().showtraceback()


def register(ipython: Any) -> None:
    def bayes(line: str, cell: str) -> Model:
        """`%%bayes NAME` defines a model, by default as `model`."""
        name = line.strip() or "model"
        if not name.isidentifier():
            raise ModelError(f"{name!r} cannot be the name of a model")
        ipython.user_ns[name] = model = symbayes.model(cell)
        return model

    ipython.register_magic_function(bayes, "cell")
