"""The statements of random kernels. None has a race: what one iteration writes, no other reads."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from fuzz.tile.oracle import is_float
from fuzz.tile.program import FLOATS, INTEGERS, TYPES, Axes, Program, Shape, Tile, number

BLOCK = "by * {0} + bx"
WIDTHS = [1, 2, 3, 4, 4, 8, 8, 16]


def _wide(tile: Tile) -> str:
    return "float32" if is_float(tile.dtype) else "int32"


def _box(p: Program, tile: Tile, shape: Shape) -> str:
    """A slice, which may stick out."""
    starts = [
        p.one_of(0, 0, max(whole - part, 0), 1, -1) for whole, part in zip(tile.shape, shape, strict=True)
    ]
    spans = (f"{start}:{start + extent}" for start, extent in zip(starts, shape, strict=True))
    return f"{tile.name}[{', '.join(spans)}]"


def _target(p: Program, shape: Shape, dtypes: list[str], *apart_from: Tile) -> Tile | None:
    """Now and then a tile that is filled already, and fits."""
    roots = {tile.root for tile in apart_from}
    fitting = [
        tile for tile in p.tiles if tile.shape == shape and tile.dtype in dtypes and tile.root not in roots
    ]
    return p.one_of(*fitting) if fitting and p.chance(0.7) else None


@contextmanager
def _each_element(p: Program, shape: Shape) -> Iterator[Axes]:
    """One parallel loop, or a nest whose outermost is."""
    axes = dict(zip("ijl", shape, strict=False))
    joined = len(shape) if p.chance(0.75) else p.random.randint(1, len(shape))
    order = p.random.sample(list(axes), len(axes)) if p.chance(0.2) else list(axes)
    extents = ", ".join(str(axes[axis]) for axis in order[:joined])
    with ExitStack() as loops:
        loops.enter_context(p.inside(f"for {', '.join(order[:joined])} in T.Parallel({extents})"))
        for axis in order[joined:]:
            kind = p.one_of("Parallel", "serial", "unroll" if axes[axis] <= 8 else "serial")
            loops.enter_context(p.inside(f"for {axis} in T.{kind}({axes[axis]})"))
        yield axes


@contextmanager
def _maybe_guarded(p: Program, axes: Axes, target: Tile | None) -> Iterator[None]:
    with ExitStack() as guard:
        if p.chance(0.25):
            guard.enter_context(p.inside(f"if {p.condition(axes, target)}"))
        yield


def load(p: Program) -> None:
    p.load(p.shape())


def copy(p: Program) -> None:
    source = p.pick()
    target = _target(p, source.shape, TYPES, source) or p.allocate(source.shape)
    p.emit(f"T.copy({source.name}, {target.name})")
    p.written(target)


def copy_box(p: Program) -> None:
    source = p.pick()
    fitting = [tile for tile in p.others(source) if len(tile.shape) == len(source.shape)]
    target = p.one_of(*fitting) if fitting else p.load(source.shape)
    shape = tuple(p.one_of(a, b, -(-a // 2)) for a, b in zip(source.shape, target.shape, strict=True))
    p.emit(f"T.copy({_box(p, source, shape)}, {_box(p, target, shape)})")
    p.written(target)


def view(p: Program) -> None:
    tile, name = p.pick(), p.name("t")
    size = math.prod(tile.shape)
    if p.chance(0.6):
        rows = p.one_of(*(rows for rows in range(1, size + 1) if size % rows == 0))
        shape: Shape = p.one_of((size,), (rows, size // rows), (rows, size // rows), tile.shape[::-1])
        p.emit(f"{name} = T.reshape({tile.name}, {shape})")
    else:
        shape = tuple(p.one_of(extent, -(-extent // 2)) for extent in tile.shape)
        p.emit(f"{name} = {_box(p, tile, shape)}")
    p.written(replace(tile, name=name, shape=shape))


def global_tile(p: Program) -> None:
    """The block's own part of an output, which it then uses like any tile."""
    if p.free_tensors > 4:
        shape, dtype, name = p.shape(), p.one_of(*TYPES), p.name("t")
        tensor = p.tensor(p.one_of("y", "result"), [math.prod(p.grid), *map(p.near, shape)], dtype)
        spans = ", ".join(f"0:{extent}" for extent in shape)
        p.emit(f"{name} = {tensor}[{BLOCK.format(p.grid[0])}, {spans}]")
        p.written(Tile(name, shape, dtype, name))
    update(p)


def elementwise(p: Program) -> None:
    like = p.pick()
    p.written(like)
    shape = p.one_of(like.shape, like.shape, like.shape[::-1], p.shape())
    target = p.allocate(shape)
    with _each_element(p, shape) as axes:
        p.emit(f"{target.name}[{', '.join(axes)}] = {p.value(axes, target)}")
    p.written(target)


def update(p: Program, target: Tile | None = None) -> None:
    """An elementwise loop in place, which may change a second tile too."""
    target = target or p.pick()
    with _each_element(p, target.shape) as axes, _maybe_guarded(p, axes, target):
        own = f"{target.name}[{', '.join(axes)}]"
        for _ in range(p.one_of(1, 1, 1, 2)):
            p.emit(f"{own} = {number(own, target.dtype)} {p.one_of('+', '-')} {p.value(axes, target, 1)}")
    p.written(target)


def fill(p: Program) -> None:
    """Of a part of a tile, or of one element, by statements that are the same in all threads."""
    target = p.pick()
    if p.chance(0.5):
        shape = tuple(-(-extent // 2) for extent in target.shape)
        p.emit(f"T.fill({_box(p, target, shape)}, {p.value({}, None, 1)})")
    else:
        own = f"{target.name}[{p.subscripts(target.shape, {}, None)}]"
        p.emit(f"{own} = {number(own, target.dtype)} + {p.value({}, None, 1)}")
    p.written(target)


def reduce(p: Program) -> None:
    source = p.pick()
    axis = p.random.randrange(len(source.shape))
    shape = source.shape[:axis] + (1,) * p.chance(0.15) + source.shape[axis + 1 :] or (1,)
    dtypes = [_wide(source), _wide(source) if source.dtype == "bool" else source.dtype]
    old = _target(p, shape, dtypes, source)
    target = old or p.allocate(shape, p.one_of(*dtypes))
    bitwise = [] if is_float(source.dtype) else ["bitand", "bitor", "bitxor"]
    kind = p.one_of("sum", "sum", "sum", "max", "max", "min", "abssum", "absmax", *bitwise)
    p.emit(f'T.reduce({source.name}, {target.name}, "{kind}", {axis}, {not old or p.chance(0.3)})')
    p.written(target)


def reducer(p: Program) -> None:
    """A parallel loop whose iterations combine their values."""
    source = p.pick()
    kept = [axis for axis in range(len(source.shape)) if p.chance(0.4)]
    shape = tuple(source.shape[axis] for axis in kept) or (1,)
    target = _target(p, shape, [_wide(source)], source)
    if not target:
        target = p.allocate(shape, _wide(source), p.one_of("reducer", "fragment", "shared"))
        p.emit(f"T.fill({target.name}, {p.one_of(0, 0, 1, -2)})")
    with _each_element(p, source.shape) as axes, _maybe_guarded(p, axes, target):
        own = f"{target.name}[{', '.join('ijl'[axis] for axis in kept) or 0}]"
        term = number(f"{source.name}[{', '.join(axes)}]", source.dtype)
        if p.chance(0.4):
            term = f'T.cast({term} + {p.value(axes, target, 1)}, "{target.dtype}")'
        p.emit(p.one_of(f"{own} += {term}", f"{own} -= {term}", f"{own} = T.max({own}, {term})"))
    p.written(target)


def scan(p: Program) -> None:
    source = p.pick()
    is_in_place = source.dtype != "bool" and p.chance(0.4)
    target = source if is_in_place else p.allocate(source.shape, _wide(source))
    axis, function = p.random.randrange(len(source.shape)), p.one_of("cumsum", "cumsum", "cummax")
    p.emit(f"T.{function}({source.name}, {target.name}, {axis}, {p.chance(0.3)})")
    p.written(target)


def _factor(p: Program, shape: Shape, dtype: str) -> Tile:
    tile = _target(p, shape, FLOATS if is_float(dtype) else INTEGERS)
    if not tile:
        tile = p.load(shape, dtype, p.one_of("shared", "shared", "shared", "fragment"))
    elif tile.dtype != dtype and p.chance(0.8):
        source, tile = (
            p.read_one([tile]),
            p.allocate(shape, dtype, p.one_of("fragment", "fragment", "shared")),
        )
        p.emit(f"T.copy({source.name}, {tile.name})")
    return p.read_one([tile])


def gemm(p: Program) -> None:
    """Alone, on an earlier result, or over the steps of a pipeline."""
    dtype = p.one_of("float16", "float16", "bfloat16", "int8", "int8", "float32", "float32", "uint8", "int32")
    flip_a, flip_b = p.chance(0.3), p.chance(0.5)
    m, n, k = (p.one_of(16, 16, 32), p.one_of(8, 16, 32), p.one_of(16, 32))
    if p.chance(0.4):
        m, n, k = (p.one_of(usual, min(p.extent(), 33), min(p.extent(), 33)) for usual in (m, n, k))
    if (
        matrices := [tile for tile in p.tiles if len(tile.shape) == 2 and max(tile.shape) <= 33]
    ) and p.chance(0.6):
        m, k = p.one_of(*matrices).shape[:: -1 if flip_a else 1]
    sums = ["float32"] * 5 + ["float16"] if is_float(dtype) else ["int32"]
    old = _target(p, (m, n), sums)
    c = old or p.allocate((m, n), p.one_of(*sums), p.one_of(*["fragment"] * 5, "shared"))
    is_looped = p.depth < 2 and p.chance(0.4)
    if is_looped and not old:
        p.emit(f"T.fill({c.name}, 0)")
    with ExitStack() as loop:
        clears = str(not old and not is_looped)
        if is_looped:
            step = loop.enter_context(_pipelined(p))
            clears = p.one_of(clears, clears, f"{step} == 0")
        a = _factor(p, (k, m) if flip_a else (m, k), dtype)
        b = _factor(p, (n, k) if flip_b else (k, n), dtype)
        policy = f"T.GemmWarpPolicy.{p.one_of('Square', 'FullRow', 'FullCol')}"
        clears = "False" if c.root in (a.root, b.root) else clears
        p.emit(f"T.gemm({a.name}, {b.name}, {c.name}, {flip_a}, {flip_b}, {policy}, {clears})")
    p.written(c)
    if p.chance(0.25):
        gemm(p)


def _atomic(p: Program) -> str:
    return f"T.atomic_{p.one_of('add', 'add', 'add', 'min', 'max')}"


def _atomic_target(p: Program) -> Tile:
    fitting = [tile for tile in p.tiles if tile.dtype != "bool"]
    return p.one_of(*fitting) if fitting else p.load(p.shape(), p.one_of(*FLOATS, *INTEGERS))


def scatter(p: Program) -> None:
    """Atomics at any subscripts, from a parallel loop or from every thread."""
    target = _atomic_target(p)
    source = p.written(p.pick(target))
    loop = _each_element(p, source.shape) if p.chance(0.6) else _each_thread(p)
    with loop as axes, _maybe_guarded(p, axes, target):
        own = f"{target.name}[{p.subscripts(target.shape, axes, target)}]"
        p.emit(f"{_atomic(p)}({own}, {p.value(axes, target, 1)})")
    p.written(target)


@contextmanager
def _each_thread(p: Program) -> Iterator[Axes]:
    if p.chance(0.1):
        p.emit("T.sync_threads()")
    with p.inside("for tx in threads"):
        yield {"tx": p.threads}


def thread_values(p: Program) -> None:
    """Gives each thread a value or a local buffer, for later statements."""
    p.written(p.pick())
    name, dtype, width = p.name("own"), p.one_of(*TYPES), p.one_of(*WIDTHS)
    if p.chance(0.3):
        p.emit(f"{name} = {{}}")
        with _each_thread(p) as axes:
            p.emit(f"{name}[tx] = {p.value(axes, None)}")
        p.private.append(f"{name}[tx]")
    else:
        p.declare(f'{name} = T.alloc_local(({width},), "{dtype}")')
        with _each_thread(p) as axes:
            with p.inside(f"for v in T.{p.one_of('vectorized', 'serial', 'unroll')}({width})"):
                p.emit(f"{name}[v] = {p.value({**axes, 'v': width}, None, 1)}")
            if p.chance(0.5):
                _diverge(p, f"{name}[{p.index(width, axes)}]", dtype)
        p.private += [number(f"{name}[{p.index(width, axes)}]", dtype) for _ in range(2)]
    thread_stores(p)


def _diverge(p: Program, own: str, dtype: str) -> None:
    """A branch or a loop in which the threads take different ways."""
    axes = {"tx": p.threads}
    trips = f'T.cast({p.value(axes, None, 0)}, "int32") % 4'
    change = f"{own} = {number(own, dtype)} + {p.value(axes, None, 0)}"
    if p.chance(0.5):
        with p.inside(p.one_of(f"if {p.condition(axes, None)}", f"for turn in T.serial({trips})")):
            p.emit(change)
        return
    with _counting(p, trips) as count:
        if p.chance(0.5):
            with p.inside(f"if {p.condition({**axes, count: 4}, None)}"):
                p.emit(p.one_of("break", "continue"))
        p.emit(change)


def thread_stores(p: Program) -> None:
    """The threads share out a tile by hand, in runs of a vector's width."""
    source = p.pick()
    target = p.one_of(*p.tiles) if p.chance(0.5) else p.allocate(source.shape, memory="shared")
    *outer, columns = target.shape
    width = p.one_of(*WIDTHS)
    runs = -(-columns // width)
    turns = -(-math.prod(outer) * runs // p.threads)
    with _each_thread(p), p.inside(f"for turn in T.{'unroll' if turns <= 2 else 'serial'}({turns})"):
        p.emit(f"row, run = divmod({p.one_of(f'turn * {p.threads} + tx', f'tx * {turns} + turn')}, {runs})")
        rows = [["row"], ["row"], [f"row // {target.shape[-2:][0]}", f"row % {target.shape[-2:][0]}"]][
            len(outer)
        ]
        column = f"(run * {width} + v)" if outer else f"((row * {runs} + run) * {width} + v)"
        axes = {
            "tx": p.threads,
            **dict(zip([f"({row})" for row in rows], outer, strict=False)),
            column: columns,
        }
        own, value = f"{target.name}[{', '.join(list(axes)[1:])}]", p.value(axes, target, 1)
        if p.chance(0.5):
            staged = p.name("own")
            p.declare(f'{staged} = T.alloc_local(({width},), "{p.one_of(target.dtype, *FLOATS)}")')
            with p.inside(f"for v in T.{p.one_of('vectorized', 'serial')}({width})"):
                p.emit(f"{staged}[v] = {value}")
            value = f"{staged}[v]"
        with p.inside(f"for v in T.vectorized({width})"):
            p.emit(f"{own} = {value}")
    p.written(target)


def _trips(p: Program) -> str:
    """Up to 4, and perhaps known only at run time."""
    return p.one_of("1", "2", "2", "3", "4", "bx + 1", f'T.cast({p.value({}, None, 0)}, "int32") % 4')


@contextmanager
def _pipelined(p: Program) -> Iterator[str]:
    step = p.name("k")
    with p.inside(f"for {step} in T.Pipelined({_trips(p)}, num_stages={p.one_of(1, 2, 2, 3, 4)})", {step: 4}):
        yield step


@contextmanager
def _counting(p: Program, trips: str) -> Iterator[str]:
    count = p.name("count")
    p.emit(f'{count} = T.alloc_var("int32", 0)')
    p.emit(f"{count}_end = {trips}")
    with p.inside(f"while {count}[0] < {count}_end"):
        p.emit(f"{count}[0] += 1")
        yield f"{count}[0]"


def _body(p: Program, target: Tile) -> None:
    """Some statements, and one that keeps their results."""
    add_steps(p, p.one_of(0, 1, 1, 2))
    update(p, target)


def pipeline(p: Program) -> None:
    target = p.pick()
    with _pipelined(p):
        for _ in range(p.one_of(1, 1, 2)):
            p.load(p.one_of(target.shape, p.shape()), memory="shared")
        _body(p, target)


def loop(p: Program) -> None:
    target, step = p.pick(), p.name("k")
    if p.chance(0.5):
        with p.inside(f"for {step} in T.{p.one_of('serial', 'serial', 'unroll')}({_trips(p)})", {step: 4}):
            _body(p, target)
    else:
        with _counting(p, _trips(p)) as count:
            p.counters[count] = 4
            _body(p, target)


def branch(p: Program) -> None:
    target = p.pick()
    with p.inside(f"if {p.condition({}, None)}"):
        _body(p, target)
    if p.chance(0.4):
        with p.inside("else"):
            _body(p, target)


def store(p: Program, tile: Tile) -> None:
    """Each block writes its own tile of an output, or all combine theirs in one."""
    dtype, prefix = p.one_of(tile.dtype, tile.dtype, *TYPES), p.one_of("y", "result")
    if dtype == tile.dtype != "bool" and p.chance(0.2):
        tensor = p.tensor(prefix, [p.near(extent) for extent in tile.shape], dtype)
        p.emit(f"{_atomic(p)}({tensor}[{', '.join('0' * len(tile.shape))}], {tile.name})")
        return
    shape = (1, *tile.shape)[-max(len(tile.shape), 2) :]
    tiles = [p.grid[1], *[1] * (len(shape) - 2), p.grid[0]]
    corner = [f"by * {shape[0]}", *["0"] * (len(shape) - 2), f"bx * {shape[-1]}"]
    tensor = p.tensor(prefix, list(map(p.near, shape, tiles)), dtype)
    p.emit(f"T.copy({tile.name}, {tensor}[{', '.join(corner)}])")


Step = Callable[[Program], None]
STEPS: dict[Step, float] = {
    load: 1,
    copy: 1.5,
    copy_box: 1,
    view: 1.5,
    global_tile: 0.7,
    elementwise: 3,
    update: 2,
    fill: 0.8,
    reduce: 3,
    reducer: 1.5,
    scan: 0.8,
    gemm: 3,
    scatter: 1,
    thread_values: 1.2,
    thread_stores: 1.2,
}
NESTING_STEPS: dict[Step, float] = {pipeline: 1.2, loop: 1, branch: 0.8}


def add_steps(p: Program, count: int) -> None:
    steps = STEPS | NESTING_STEPS if p.depth < 2 else STEPS
    for step in p.random.choices(list(steps), list(steps.values()), k=count):
        step(p)
