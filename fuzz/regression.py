"""Prints a case as a pytest test."""

from collections.abc import Iterator
from dataclasses import MISSING, fields

from fuzz.case import Case, Node, Uniform

TEMPLATE = """\
from fuzz.case import Case, Node, Uniform
from fuzz.check import check


def test_{name}():
    case = Case(
{arguments}
    )
    check(case)
"""


def _given(record: Case | Node | Uniform) -> Iterator[tuple[str, object]]:
    """The fields that differ from their defaults."""
    for field in fields(record):
        default = field.default if field.default_factory is MISSING else field.default_factory()
        if (value := getattr(record, field.name)) != default:
            yield field.name, value


def _source(value: object) -> str:
    match value:
        case Node():
            return f"Node({', '.join(_source(part) for _, part in _given(value))})"
        case Uniform():
            (_, shape), *rest = _given(value)
            return f"Uniform({shape}{''.join(f', {name}={_source(part)}' for name, part in rest)})"
    return repr(value).replace("'", '"')


def _argument(name: str, value: object) -> Iterator[str]:
    if isinstance(value, dict) and value:
        yield from (f"{name}={{", *(f'    "{key}": {_source(x)},' for key, x in value.items()), "},")
    elif isinstance(value, list) and name == "nodes":
        yield from (f"{name}=[", *(f"    {_source(node)}," for node in value), "],")
    else:
        yield f"{name}={_source(value)},"


def as_test(name: str, case: Case) -> str:
    arguments = "\n".join(f"        {line}" for field in _given(case) for line in _argument(*field))
    return TEMPLATE.format(name=name, arguments=arguments)
