"""Element types, in all their spellings."""

from typing import TYPE_CHECKING, Any

import numpy as np

from intarsia._errors import InvalidInput, Unsupported

if TYPE_CHECKING:
    from intarsia.language._scalar import Operand, Scalar

_BITS = {
    "bool": 8,
    "bfloat16": 16,
    **{f"float{bits}": bits for bits in (16, 32, 64)},
    **{f"{sign}int{bits}": bits for sign in ("", "u") for bits in (8, 16, 32, 64)},
}
_ALIASES = {
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "short": "int16",
    "int": "int32",
    "uint": "uint32",
    "long": "int64",
}


class DType(str):
    """An element type. It equals its name, and calling it casts: `T.float32(1)`."""

    def __new__(cls, spelling: Any) -> "DType":
        """Takes a name, a type of NumPy's or PyTorch's, or Python's bool, int or float."""
        name = _name_of(spelling)
        name = _ALIASES.get(name, name)
        if name in _BITS:
            return super().__new__(cls, name)
        error = Unsupported if name.startswith(("float", "int", "uint", "complex")) else InvalidInput
        raise error(f"there is no type {name!r}; the types are {', '.join(_BITS)}")

    def __call__(self, value: "Operand") -> "Scalar":
        from intarsia.language._scalar import cast  # Scalars know their types, so this import is circular.

        return cast(value, self)

    @property
    def bits(self) -> int:
        """Its width in memory."""
        return _BITS[self]

    @property
    def bytes(self) -> int:
        return self.bits // 8

    @property
    def is_float(self) -> bool:
        return "float" in self


def _name_of(spelling: Any) -> str:
    if isinstance(spelling, np.dtype):
        return str(spelling.name)
    if isinstance(spelling, type):
        return str(spelling.__name__)
    return str(spelling).removeprefix("torch.")
