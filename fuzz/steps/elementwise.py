"""Elementwise ops, with broadcasting, and casts."""

from collections.abc import Sequence

from fuzz.builder import Builder, Operand, Step, Value
from fuzz.case import Size, Uniform
from fuzz.model import element_type

ACTIVATIONS = ("Relu", "Relu", "Sigmoid", "Tanh", "HardSwish", "LeakyRelu", "Elu", "Softsign", "Neg", "Abs")
CAST_TYPES = ("float32", "float64", "uint8", "uint8", "int8", "int16", "uint16", "int32", "int64", "bool")


def scalar(value: float) -> Uniform:
    return Uniform((), low=value, high=value)


def activate(g: Builder, x: Value) -> Value:
    if g.chance(0.15):
        # A lower bound above 0 would show in padding that is meant to hold zeros.
        return g.add("Clip", x, scalar(g.rng.choice([-1, 0, 0.25])), scalar(1.5))
    return g.add(g.rng.choice(ACTIVATIONS), x)


def broadcastable(g: Builder, shape: Sequence[Size]) -> tuple[Size, ...]:
    """A shape that broadcasts to this one."""
    if g.chance(0.3):
        return tuple(shape)
    return tuple(size if g.chance(0.5) else 1 for size in shape[g.rng.randint(0, len(shape)) :])


def partner(g: Builder, x: Value) -> Operand:
    """Another operand for an elementwise op on `x`. Either may be broadcast."""

    def suits(y: Value) -> bool:
        pairs = zip(reversed(x.shape), reversed(y.shape), strict=False)
        return y is not x and y.dtype == x.dtype and all(a == b or 1 in (a, b) for a, b in pairs)

    if g.chance(0.1):
        return x
    if g.chance(0.6) and (y := g.find(suits)):
        return y
    widened = [g.size(8) if size == 1 and g.chance(0.2) else size for size in x.shape]
    return g.operand(Uniform.of(broadcastable(g, widened), x.dtype))


def unary(g: Builder) -> None:
    x = g.pick("f")
    if g.chance(0.75):
        activate(g, x)
    elif g.chance(0.7):
        g.add(g.rng.choice(["Erf", "Softplus", "HardSigmoid", "Exp"]), x)
    else:  # These are infinite or NaN at 0, which is what padding holds.
        positive = g.add("Add", g.add("Abs", x), scalar(0.5))
        g.add(g.rng.choice(["Log", "Reciprocal", "Sqrt"]), positive)


def binary(g: Builder) -> None:
    x = g.pick()
    if x.dtype == "bool":
        ops = ["And", "Or", "Xor"]
    else:
        ops = ["Add", "Add", "Sub", "Mul", "Mul", "Max", "Min"]
        ops += ["BitwiseAnd", "BitwiseXor"] * ("int" in x.dtype)
    g.add(g.rng.choice(ops), *g.rng.sample([x, partner(g, x)], 2))


def divide(g: Builder) -> None:
    x = g.pick("fdiu")
    g.add("Div", x, g.operand(Uniform(broadcastable(g, x.shape), x.dtype, 1, 5)))


def select(g: Builder) -> None:
    x = g.pick("fdiu")
    if x.exact:
        bound = g.operand(Uniform.of(broadcastable(g, x.shape), x.dtype))
        condition: Operand = g.add(g.rng.choice(["Less", "GreaterOrEqual", "Equal"]), x, bound)
    else:
        condition = g.operand(Uniform.of(broadcastable(g, x.shape), "bool"))
    g.add("Where", condition, *g.rng.sample([x, partner(g, x)], 2))


def cast(g: Builder) -> None:
    x = g.pick()
    dtype = g.rng.choice(CAST_TYPES) if x.exact else "float32"
    if x.dtype.startswith("float") and "int" in dtype:
        x = g.add("Abs" if dtype.startswith("u") else g.rng.choice(["Round", "Floor", "Neg"]), x)
    g.add("Cast", x, to=element_type(dtype))


def dequantize(g: Builder) -> None:
    x = g.add("Cast", g.pick("diub"), to=element_type("float32"))
    g.add("Mul", x, g.operand(Uniform(broadcastable(g, x.shape), "float32", 0.005, 0.02)))


STEPS: dict[Step, float] = {unary: 8, binary: 10, divide: 1, select: 2, cast: 3, dequantize: 6}
