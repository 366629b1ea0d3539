"""Rewrites a function so that its control flow and its variables go through a `Frame`.

Before:

    for i in range(n):
        if x > 0:
            y = x

After, leaving out the line numbers and `frame.load` around each name that is read:

    loop = frame.loop(has_break=False, has_continue=False)
    for i in loop.over(frame.counting(range)(n)):
        branch = frame.branch(x > 0)
        if branch.takes(True):
            frame.names["y"] = x
        branch.close()
"""

import __future__

import ast
import functools
import inspect
import itertools
from collections.abc import Callable, Iterable, Iterator
from types import CellType, CodeType, FunctionType
from typing import Any, NoReturn

from intarsia._errors import InvalidInput, Unsupported
from intarsia.language._control import Frame

# No name of the user's starts with a dot.
_FRAME_CLASS, _FRAME = ".Frame", ".frame"
_SCOPES = (
    ast.FunctionDef,
    ast.Lambda,
    ast.ClassDef,
    ast.ListComp,
    ast.SetComp,
    ast.DictComp,
    ast.GeneratorExp,
)


def rewrite(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function with the same globals and closure, whose control flow can be traced."""
    if not isinstance(function, FunctionType) or function.__code__.co_name == "<lambda>":
        raise InvalidInput(f"expected a function made by `def`, got {function!r:.80}")
    old = function.__code__
    if _FRAME_CLASS in old.co_freevars:  # It was rewritten with the function that holds it.
        return function
    code = _rewrite_code(old, old.co_filename)
    cells = dict(zip(old.co_freevars, function.__closure__ or (), strict=True)) | {
        _FRAME_CLASS: CellType(Frame)
    }
    closure = tuple(cells[name] for name in code.co_freevars)
    result = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
    result.__kwdefaults__ = function.__kwdefaults__
    return result


@functools.lru_cache(maxsize=1024)
def _rewrite_code(code: CodeType, file: str) -> CodeType:
    definition = _parse(code)
    # The function is compiled inside another, which makes the same variables free. That one never runs.
    definition.name = ".traced"
    outer = ast.parse("def outer(): pass")
    assert isinstance(outer.body[0], ast.FunctionDef)
    outer.body[0].args = _parameters([*code.co_freevars, _FRAME_CLASS])
    definition.body = _Rewriter(file).function_body(definition)
    outer.body[0].body = [definition]
    flags = code.co_flags & __future__.annotations.compiler_flag
    module = compile(ast.fix_missing_locations(outer), file, "exec", flags, dont_inherit=True)
    return _inner(_inner(module, "outer"), ".traced").replace(
        co_name=code.co_name, co_qualname=code.co_qualname
    )


def _inner(code: CodeType, name: str) -> CodeType:
    return next(each for each in code.co_consts if isinstance(each, CodeType) and each.co_name == name)


def _parse(code: CodeType) -> ast.FunctionDef:
    try:
        lines, first = inspect.getsourcelines(code)
        # A block of its own takes any indentation, which dedenting a string of several lines would not.
        is_indented = lines[0][0].isspace()
        tree = ast.increment_lineno(
            ast.parse("if 1:\n" * is_indented + "".join(lines)), first - 1 - is_indented
        )
    except (OSError, SyntaxError):
        tree = ast.parse("")
    definition = next((node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)), None)
    if definition is None or definition.name != code.co_name:
        raise Unsupported(
            f"{code.co_filename}:{code.co_firstlineno}: the source of {code.co_name} is missing or has "
            "changed; a kernel must be defined in a file or in a notebook"
        )
    return definition


def _parameters(names: Iterable[str]) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def _load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def _assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _call(owner: str, method: str, *arguments: ast.expr | int) -> ast.expr:
    operands = [ast.Constant(each) if isinstance(each, int) else each for each in arguments]
    return ast.Call(ast.Attribute(_load(owner), method, ast.Load()), operands, [])


def _thunk(body: ast.expr) -> ast.expr:
    return ast.Lambda(_parameters([]), body)


def _walk(nodes: Iterable[ast.AST], barriers: tuple[type, ...]) -> Iterator[ast.AST]:
    """The nodes and all that they hold, but for what is inside a barrier."""
    for node in nodes:
        yield node
        if not isinstance(node, barriers):
            yield from _walk(ast.iter_child_nodes(node), barriers)


def _is_break(node: ast.AST) -> bool:
    match node:
        case ast.Break() | ast.Expr(ast.Call(ast.Attribute(attr="loop_break"))):
            return True
    return False


def _jumps(statements: Iterable[ast.stmt]) -> tuple[bool, bool]:
    """Whether they break from the loop around them, and whether they continue it."""
    nodes = list(_walk(statements, (*_SCOPES, ast.For, ast.While)))
    return any(map(_is_break, nodes)), any(isinstance(node, ast.Continue) for node in nodes)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, file: str) -> None:
        self._file = file
        self._numbers = itertools.count()
        self._loops: list[str] = []

    def function_body(self, node: ast.FunctionDef) -> list[ast.stmt]:
        nodes = _walk(node.body, _SCOPES)
        names = sorted({n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)})
        closure = _thunk(ast.Tuple([_load(name) for name in names], ast.Load()))
        frame = ast.Call(_load(_FRAME_CLASS), [ast.Constant(self._file), closure], [])
        body = ast.With([ast.withitem(frame, ast.Name(_FRAME, ast.Store()))], self._block(node.body))
        # Assignments now go through the frame, so these keep their names local.
        declarations = ast.If(
            ast.Constant(False), [ast.Pass(), *(_assign(n, ast.Constant(None)) for n in names)], []
        )
        return [ast.copy_location(body, node), ast.copy_location(declarations, node)]

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        result: list[ast.stmt] = []
        for position, statement in enumerate(statements):
            rest = statements[position + 1 :]
            guards_rest = bool(rest) and any(_jumps([statement]))
            rewritten = self._jump(ast.Break()) if _is_break(statement) else self.visit(statement)
            made: list[ast.stmt] = [ast.Expr(_call(_FRAME, "at", statement.lineno))]
            made += rewritten if isinstance(rewritten, list) else [rewritten]
            if guards_rest:
                made += self._branch(_call(self._loops[-1], "is_running"), rest, [])
            result += [ast.copy_location(each, statement) for each in made]
            if guards_rest:
                break
        return result

    def _branch(self, test: ast.expr, then: list[ast.stmt], otherwise: list[ast.stmt]) -> list[ast.stmt]:
        branch = f".branch{next(self._numbers)}"
        sides = [
            ast.If(_call(branch, "takes", side), self._block(body), [])
            for side, body in ((True, then), (False, otherwise))
            if body
        ]
        return [_assign(branch, _call(_FRAME, "branch", test)), *sides, ast.Expr(_call(branch, "close"))]

    def _loop(
        self, node: ast.For | ast.While, target: ast.expr, method: str, *head: ast.expr
    ) -> list[ast.stmt]:
        if node.orelse:
            self._refuse(node, "the `else` of a loop")
        loop = f".loop{next(self._numbers)}"
        start = _assign(loop, _call(_FRAME, "loop", *_jumps(node.body)))
        self._loops.append(loop)
        body = self._block(node.body)
        self._loops.pop()
        return [start, ast.For(target, _call(loop, method, *head), body, [])]

    def _jump(self, node: ast.Break | ast.Continue) -> ast.stmt:
        return ast.If(_call(self._loops[-1], "jump", isinstance(node, ast.Break)), [node], [])

    def _refuse(self, node: ast.stmt | ast.expr, subject: str) -> NoReturn:
        raise Unsupported(f"{self._file}:{node.lineno}: {subject} cannot be traced")

    # Statements

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        body = self.function_body(node)
        node.body = []
        self.generic_visit(node)
        node.body = body
        return node

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        return self._branch(self.visit(node.test), node.body, node.orelse)

    def visit_For(self, node: ast.For) -> list[ast.stmt]:
        iterable = self.visit(node.iter)
        if isinstance(node.iter, ast.Call):
            iterable.func = _call(_FRAME, "counting", iterable.func)
        return self._loop(node, node.target, "over", iterable)

    def visit_While(self, node: ast.While) -> list[ast.stmt]:
        unused = ast.Name(".unused", ast.Store())
        if isinstance(node.test, ast.Constant) and node.test.value:
            return self._loop(node, unused, "forever")
        return self._loop(node, unused, "as_long_as", _thunk(self.visit(node.test)))

    def visit_Continue(self, node: ast.Continue) -> ast.stmt:
        return self._jump(node)

    def visit_With(self, node: ast.With) -> ast.stmt:
        for item in node.items:
            item.context_expr = self.visit(item.context_expr)
        node.body = self._block(node.body)
        return node

    def visit_Return(self, node: ast.Return) -> ast.stmt:
        return ast.Return(_call(_FRAME, "result", self.visit(node.value or ast.Constant(None))))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        return self.visit(ast.Assign([node.target], node.value)) if node.value else ast.Pass()

    def _visit_unsupported(self, node: ast.stmt | ast.expr) -> NoReturn:
        words = {"NamedExpr": ":=", "ClassDef": "class", "YieldFrom": "yield"}
        self._refuse(node, f"`{words.get(type(node).__name__, type(node).__name__.lower())}`")

    visit_ClassDef = visit_Global = visit_Match = visit_NamedExpr = _visit_unsupported  # noqa: N815
    visit_Try = visit_Yield = visit_YieldFrom = _visit_unsupported  # noqa: N815

    # Expressions

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if isinstance(node.ctx, ast.Del):
            return node
        if isinstance(node.ctx, ast.Load):
            return ast.copy_location(_call(_FRAME, "load", node), node)
        names = ast.Attribute(_load(_FRAME), "names", ast.Load())
        return ast.copy_location(ast.Subscript(names, ast.Constant(node.id), ast.Store()), node)

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        node.iter = self.visit(node.iter)
        node.ifs = [self.visit(test) for test in node.ifs]
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        method = "both" if isinstance(node.op, ast.And) else "either"
        operands: list[ast.expr] = [self.visit(value) for value in reversed(node.values)]
        return functools.reduce(lambda right, left: _call(_FRAME, method, left, _thunk(right)), operands)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return _call(_FRAME, "negate", node.operand) if isinstance(node.op, ast.Not) else node

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        self.generic_visit(node)
        return _call(_FRAME, "choose", node.test, _thunk(node.body), _thunk(node.orelse))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if len(node.ops) == 1:
            return node
        links = [
            ast.Tuple(
                [ast.Lambda(_parameters("ab"), ast.Compare(_load("a"), [op], [_load("b")])), _thunk(right)],
                ast.Load(),
            )
            for op, right in zip(node.ops, node.comparators, strict=True)
        ]
        return _call(_FRAME, "chain", node.left, *links)
