"""The tile language, spelled as in TileLang. docs/tile-language.md is its tutorial and reference.

>>> import intarsia.language as T
"""

from typing import NoReturn

from intarsia import _errors, _native
from intarsia.language import (
    _buffer,
    _function,
    _kernel,
    _layout,
    _loops,
    _math,
    _memory,
    _print,
    _scalar,
    _tiles,
    _types,
)

# Functions and their parameters
prim_func = _function.prim_func
macro = _function.macro
PrimFunc = _function.PrimFunc
Tensor = Buffer = SharedBuffer = FragmentBuffer = LocalBuffer = _function.TensorType()
Ref = _function.Ref
dynamic = symbolic = _scalar.dynamic
dyn = _scalar.dyn

# Types
dtype = _types.DType
bool = dtype("bool")
int8, int16, int32, int64 = map(dtype, ["int8", "int16", "int32", "int64"])
uint8, uint16, uint32, uint64 = map(dtype, ["uint8", "uint16", "uint32", "uint64"])
float16, bfloat16, float32, float64 = map(dtype, ["float16", "bfloat16", "float32", "float64"])
short, int, uint, long, half, float, double = int16, int32, uint32, int64, float16, float32, float64

# Blocks and threads
Kernel = _kernel.Kernel
get_block_binding = _kernel.get_block_binding
get_thread_binding = _kernel.get_thread_binding
get_thread_bindings = _kernel.get_thread_bindings
get_thread_extent = _kernel.get_thread_extent
thread_binding = _kernel.thread_binding
sync_threads = _kernel.sync_threads

# Memory
alloc_shared = _memory.alloc_shared
alloc_fragment = _memory.alloc_fragment
alloc_local = _memory.alloc_local
alloc_var = _memory.alloc_var
alloc_reducer = _memory.alloc_reducer
finalize_reducer = _memory.finalize_reducer
view = _buffer.view
reshape = _buffer.reshape

# Layouts
Layout = _layout.Layout
Fragment = _layout.Fragment
make_swizzled_layout = _layout.make_swizzled_layout
annotate_layout = _layout.annotate_layout
use_swizzle = _kernel.use_swizzle

# Loops
Parallel = _loops.parallel
Pipelined = _loops.pipelined
serial = Serial = _loops.serial
unroll = Unroll = _loops.unroll
vectorized = Vectorized = _loops.vectorized
grid = _loops.grid

# Tiles
copy = _tiles.copy
im2col = c2d_im2col = _tiles.im2col
gemm = _tiles.gemm
GemmWarpPolicy = _native.GemmWarpPolicy
clear = _tiles.clear
fill = _tiles.fill
reduce = _tiles.reduce
reduce_sum, reduce_prod, reduce_min, reduce_max = map(_tiles.reduction, ["sum", "prod", "min", "max"])
reduce_abssum, reduce_absmax = map(_tiles.reduction, ["abssum", "absmax"])
reduce_bitand, reduce_bitor, reduce_bitxor = map(_tiles.reduction, ["bitand", "bitor", "bitxor"])
cumsum = _tiles.scan(_native.Combiner.SUM)
cummax = _tiles.scan(_native.Combiner.MAX)
atomic_add = _tiles.atomic(_native.Combiner.SUM)
atomic_min = _tiles.atomic(_native.Combiner.MIN)
atomic_max = _tiles.atomic(_native.Combiner.MAX)
print = _print.print

# Numbers
cast = _scalar.cast
Cast = _math.cast_to
reinterpret = _math.reinterpret
infinity = _math.infinity
min_value = _math.min_value
max_value = _math.max_value
if_then_else = Select = _math.if_then_else
all_of = And = _math.all_of
any_of = Or = _math.any_of
Not = _math.traced("not")
min = _math.minimum
max = _math.maximum
abs = _math.absolute
ceildiv = cdiv = _math.ceildiv
floordiv = _math.floordiv
floormod = _math.floormod
truncdiv, truncmod, clamp, fma, pow = map(_math.traced, ["truncdiv", "truncmod", "clamp", "fma", "pow"])
exp, exp2, exp10, sqrt, rsqrt = map(_math.traced, ["exp", "exp2", "exp10", "sqrt", "rsqrt"])
log, log2, log10, log1p = map(_math.traced, ["log", "log2", "log10", "log1p"])
sin, cos, tan, tanh, erf, sigmoid = map(_math.traced, ["sin", "cos", "tan", "tanh", "erf", "sigmoid"])
floor, ceil, round, trunc = map(_math.traced, ["floor", "ceil", "round", "trunc"])
isnan, isinf, isfinite = map(_math.traced, ["isnan", "isinf", "isfinite"])
bitwise_and, bitwise_or, bitwise_xor, bitwise_not = map(_math.traced, ["and", "or", "xor", "invert"])
shift_left, shift_right = map(_math.traced, ["shl", "shr"])
__exp, __exp2, __exp10, __log, __log2, __log10 = exp, exp2, exp10, log, log2, log10
__sin, __cos, __tan = sin, cos, tan


class _UnknownName(_errors.Unsupported, AttributeError):
    """Both, so that `hasattr` works."""


def __getattr__(name: str) -> NoReturn:
    if name in ("call_extern", "call_pure_extern", "import_source"):
        raise _UnknownName(
            f"T.{name} is refused: a kernel runs on every target, so it holds no foreign source"
        )
    raise _UnknownName(f"T.{name} is not part of Intarsia's tile language")
