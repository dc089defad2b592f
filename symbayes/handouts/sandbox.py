"""Jinja as templates meet it: sandboxed, strict, and with every value written as text."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from traceback import walk_tb
from typing import Any, ClassVar

import jinja2
from jinja2 import nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.lexer import TOKEN_BLOCK_END, TOKEN_DATA, TOKEN_STRING, TOKEN_VARIABLE_END, Lexer, Token
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import Namespace

from symbayes.errors import ModelError, suggestion
from symbayes.handouts.markup import Markup, Raw

PLAIN = (str, int, float, Fraction, list, tuple, dict, range, LoopContext, Macro, Namespace)
MAX_SIZE = 10**6  # of a repeated string or list, and in bits of a power


class Public:
    """Templates may use the `offered` attributes of these, and plain data; nothing else."""

    offered: ClassVar[tuple[str, ...]]


class _Lexer(Lexer):
    def wrap(
        self, stream: Iterable[tuple[int, str, str]], *where: Any, **named: Any
    ) -> Iterator[Token]:
        return super().wrap(self._mended(stream), *where, **named)

    @staticmethod
    def _mended(stream: Iterable[tuple[int, str, str]]) -> Iterator[tuple[int, str, str]]:
        alone = True
        for line, kind, value in stream:
            if kind == TOKEN_STRING:  # a backslash is itself: "\tilde y" holds no tab
                value = re.sub(r"\\(?![\"'])", r"\\\\", value)
            yield line, kind, value
            # Only a statement on a line of its own takes the line's end with it.
            if kind == TOKEN_BLOCK_END and value == "}\n" and not alone:
                yield line, TOKEN_DATA, "\n"
            if (
                kind in (TOKEN_DATA, TOKEN_VARIABLE_END)
                or value.endswith("\n")
                and kind != "whitespace"
            ):
                alone = value.endswith("\n") or alone and not value


class _Generator(CodeGenerator):
    def visit_Concat(self, node: nodes.Concat, frame: Frame) -> None:
        self.write("environment.join(")
        self.visit(nodes.List(node.nodes), frame)
        self.write(")")


class Sandbox(SandboxedEnvironment):
    """`written` gives the markup for any value. Names of the files that it opens go to `read`."""

    code_generator_class = _Generator
    intercepted_binops = frozenset({"*", "**"})

    def __init__(self, folder: Path, markup: Markup, read: set[Path]) -> None:
        super().__init__(
            r"\BLOCK{", "}", r"\VAR{", "}", r"\NOTE{", "}",
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            undefined=jinja2.StrictUndefined,
            extensions=["jinja2.ext.i18n", "jinja2.ext.do"],
            loader=jinja2.FileSystemLoader(folder),
            optimized=False,
            finalize=jinja2.pass_context(lambda _, value: self.written(value)),
        )  # fmt: skip
        self.folder, self.read = folder, read
        self.written: Callable[[Any], Raw] = lambda value: text(value, markup)
        self.newstyle_gettext = True
        self.policies["ext.i18n.trimmed"] = True
        self.filters |= {"join": self.join, "raw": Raw, "bare": bare}
        for name in ("lipsum", "cycler", "joiner"):
            del self.globals[name]
        del self.filters["random"]  # it has no seed

    @cached_property
    def lexer(self) -> Lexer:
        return _Lexer(self)

    @staticmethod
    def concat(parts: Iterable[str]) -> Raw:
        """What a macro or a block gives is markup already."""
        return Raw("".join(parts))

    def join(self, parts: Iterable[Any], between: str = "") -> str:
        parts = list(parts)
        if all(type(part) in (str, int, float, Fraction) for part in (*parts, between)):
            return between.join(map(str, parts))
        return Raw(self.written(between).join(map(self.written, parts)))

    def get_template(self, name: Any, *args: Any, **named: Any) -> jinja2.Template:
        self.read.add(self.folder / str(name))
        return super().get_template(name, *args, **named)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if isinstance(obj, Public):
            return attr in obj.offered
        allowed = isinstance(obj, (jinja2.environment.TemplateModule, *PLAIN))
        return allowed and super().is_safe_attribute(obj, attr, value)

    def call(self, context: Context, function: Any, /, *args: Any, **named: Any) -> Any:
        for value in (*args, *named.values()):
            if isinstance(value, jinja2.Undefined):
                value._fail_with_undefined_error()
        return super().call(context, function, *args, **named)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**":
            size = abs(right) * max(abs(n).bit_length() for n in left.as_integer_ratio())
        else:
            pairs = ((left, right), (right, left))
            size = max(len(a) * b if isinstance(a, str | list | tuple) else 0 for a, b in pairs)
        if size > MAX_SIZE:
            raise ModelError(f"the result of {operator} is too large")
        return super().call_binop(context, operator, left, right)

    def render(self, name: str, vocabulary: Mapping[str, Any]) -> Raw:
        self.globals |= vocabulary  # as globals, imported macros see them too
        with self._located(name):
            return Raw(self.get_template(name).render())

    @contextmanager
    def _located(self, name: str) -> Iterator[None]:
        """Any failure becomes a ModelError at the line of the template that caused it."""
        try:
            yield
        except Exception as error:
            if isinstance(error, ModelError) and error.file and error.line:
                raise
            places = [
                (line, frame.f_code.co_filename)
                for frame, line in walk_tb(error.__traceback__)
                if "__jinja_exception__" in frame.f_globals
            ]
            line, file = places[-1] if places else (None, str(self.folder / name))
            kind = type(error) if isinstance(error, ModelError) else ModelError
            raise kind(self._cause(error), line, file) from error

    def _cause(self, error: Exception) -> str:
        match error:
            case ModelError():
                return error.cause
            case jinja2.TemplateNotFound():
                return f"there is no template {error.name} in {self.folder}"
            case jinja2.UndefinedError() if str(error).endswith("is undefined"):
                return f"{error}{suggestion(str(error).split(chr(39))[1], self.globals)}"
            case jinja2.TemplateError():
                return error.message or type(error).__name__
            case AttributeError(name="declaration" | "model", obj=given):
                return f"a model or a result is needed here, not {type(given).__name__.lower()}"
            case UnicodeDecodeError():
                return "a template must be saved as UTF-8"
        return re.sub(r"^\w+\.(?=\w+\(\))", "", str(error))  # the class of a word of ours


def text(value: Any, markup: Markup) -> Raw:
    return value if isinstance(value, Raw) else Raw(markup.text(str(value)))


def bare(inline: Any) -> Raw:
    """Inline maths without its dollars, for use inside a formula typed by hand."""
    if not isinstance(inline, Raw) or not re.fullmatch(r"\$.*\$", inline, re.DOTALL):
        raise ModelError("the filter 'bare' takes inline maths, such as number(...) or math(...)")
    return Raw(inline[1:-1])
