"""A mistake in a kernel gets a message with the user's file and line."""

import inspect
import re
from types import SimpleNamespace

import pytest

import intarsia
import intarsia.language as T

MISTAKES = []


def mistake(message, error=intarsia.InvalidInput):
    """Lists the body of a kernel, which is wrong on its line that ends in "# here"."""
    return lambda body: MISTAKES.append(pytest.param(body, error, message, id=body.__name__))


@mistake(r"`total` is assigned in the loop at .* read in the next iteration.*T\.alloc_var")
def carried_to_the_next_iteration(A):
    total = 0
    for i in range(4):
        total += A[i, 0]  # here


@mistake("does not keep what a parallel loop assigned")
def variable_read_after_a_parallel_loop(A):
    found = T.alloc_var("float32")
    for i in T.Parallel(4):
        if i == 2:
            found = A[i, 0]
    A[0, 0] = found  # here


@mistake("several iterations of the parallel loop update this element")
def update_that_is_no_reduction(A):
    for i, j in T.Parallel(4, 3):
        A[i, 3] = A[i, 3] * 0.5 + A[i, j]  # here


@mistake(r"`count` is assigned in the loop at .* read in the next iteration")
def constant_carried_through_nested_regions(A):
    count = 0
    for i in T.serial(4):
        for j in T.Parallel(4):
            A[i, j] = count  # here
        if i > 1:
            count = 1


@mistake(r"`i` is assigned in the loop at .* read in the next iteration")
def counter_of_a_while(A):
    i = 0
    while A[i, 0] > 0:
        i = i + 1  # here


@mistake(r"`previous` is read before it is assigned.*T\.alloc_var")
def read_from_the_previous_iteration(A):
    for i in range(4):
        if i > 0:
            A[i, 1] = previous  # noqa: F821  # here
        previous = A[i, 0]  # noqa: F841


@mistake(r"`x` is assigned in the `if` at .* read after it.*T\.alloc_var")
def read_after_a_branch(A):
    x = 1
    if A[0, 0] > 0:
        x = 2
    A[0, 1] = x  # here


@mistake(r"`i` is assigned in the loop at .* read after it")
def counter_read_after_its_loop(A):
    for i in range(4):
        A[i, 0] = 0
    A[i, 1] = 0  # here


@mistake(r"a value from the loop at .* is used after its end")
def smuggled_in_an_object(A):
    found = SimpleNamespace()
    for i in range(4):
        found.value = A[i, 0]
    A[0, 0] = found.value  # here


@mistake(r"`tiles` is changed in the loop at .* traced only once")
def list_filled_by_a_traced_loop(A):
    tiles = []
    for size in range(1, 3):  # here
        tiles.append(A[0:size, :])  # noqa: PERF401


@mistake("takes 2 subscripts, got 1")
def too_few_subscripts(A):
    A[0][1] = 1  # here


@mistake("an index must be an integer")
def real_subscript(A):
    for i in T.Parallel(4):
        A[i / 2, 0] = 1  # here


@mistake(r"\[4, 8\].*\[4, 4\]")
def copy_of_another_shape(A):
    tile = T.alloc_shared((4, 4), "float32")
    T.copy(A, tile)  # here


@mistake(r"\[4, 8\] times \[4, 8\]")
def gemm_of_other_shapes(A):
    total = T.alloc_fragment((4, 4), "float32")
    T.gemm(A, A, total)  # here


@mistake("expected a number, got <global buffer float32")
def buffer_as_a_number(A):
    A[0, 0] = 1 + A[0, 0] * A  # here


@mistake("there is no type 'flaot'")
def misspelled_type(A):
    T.alloc_shared(4, "flaot")  # here


@mistake("no type 'float8_e4m3'", intarsia.Unsupported)
def unsupported_type(A):
    A[0, 0].astype("float8_e4m3")  # here


@mistake("expected a size")
def size_from_memory(A):
    T.alloc_shared(T.int32(A[0, 0]), "float32")  # here


@mistake("a Python int is needed")
def list_indexed_by_a_counter(A):
    for i in range(2):
        A[i, 0] = [1, 2][i]  # here


def plain_helper(x):
    return 1 if x > 0 else 0


@mistake(r"only the body of a T\.prim_func or T\.macro can branch")
def branch_in_a_plain_helper(A):
    A[0, 0] = plain_helper(A[0, 0])  # here


@mistake("cannot return from inside the `if`", intarsia.Unsupported)
def return_in_a_branch(A):
    if A[0, 0] > 0:
        return  # here


@mistake("cannot `break`")
def break_in_a_parallel_loop(A):
    for i in T.Parallel(4):  # here
        if A[i, 0] > 0:
            break


@mistake("only a traced loop can be left", intarsia.Unsupported)
def traced_break_from_a_python_loop(A):
    for i in [0, 1]:
        if A[i, 0] > 0:
            break  # here


@mistake("use an `if` statement", intarsia.Unsupported)
def effect_that_may_be_skipped(A):
    A[0, 0] = A[0, 1] > 0 and T.atomic_add(A[1, 1], 1, return_prev=True)  # here


@mistake("`try` cannot be traced", intarsia.Unsupported)
def unsupported_statement(A):
    try:  # here
        A[0, 0] = 1
    finally:
        A[0, 0] = 2


@mistake("cannot be inside another")
def nested_kernel(A):
    with T.Kernel(1):  # here
        pass


@mistake(r"T\.call_extern is refused", intarsia.Unsupported)
def call_extern(A):
    T.call_extern("handle", "f")  # here


@mistake(r"T\.import_source is refused", intarsia.Unsupported)
def import_source(A):
    T.import_source("int f();")  # here


@mistake(r"T\.alloc_tmem is not part of", intarsia.Unsupported)
def unknown_name(A):
    T.alloc_tmem(4, "float32")  # here


@pytest.mark.parametrize(("body", "error", "message"), MISTAKES)
def test_a_mistake_names_its_line(body, error, message):
    lines, first = inspect.getsourcelines(body)
    (line,) = (number for number, text in enumerate(lines, first) if text.endswith("# here\n"))

    def main(A: T.Tensor((4, 8), "float32")):
        with T.Kernel(1):
            T.macro(body)(A)

    with pytest.raises(error, match=f"^{re.escape(__file__)}:{line}: .*{message}"):
        T.prim_func(main)


def test_mistakes_outside_a_kernel():
    def unannotated(A):
        pass

    def empty(A: T.Tensor(4)):
        pass

    def outside(A: T.Tensor(4)):
        A[0] = 1

    for function, message in [
        (unannotated, "`A` must be positional, and annotated"),
        (empty, "needs a `with T.Kernel"),
        (outside, "a store must be inside `with T.Kernel"),
    ]:
        with pytest.raises(intarsia.InvalidInput, match=f"^{re.escape(__file__)}:\\d+: .*{message}"):
            T.prim_func(function)


def test_a_name_that_is_only_assigned_in_dead_code_stays_valid():
    rescales = False

    @T.prim_func
    def main(Y: T.Tensor(2)):
        with T.Kernel(1, threads=1):
            scale = 3
            for i in range(2):
                if rescales:
                    scale = 4
                Y[i] = scale
            Y[0] += scale

    assert intarsia.compile(main, 0)().tolist() == [6, 3]


def test_pythons_own_errors_point_at_the_kernel():
    def main(A: T.Tensor(4)):
        with T.Kernel(1):
            for i in range(4):
                A[i] = {}["missing"]

    with pytest.raises(KeyError) as raised:
        T.prim_func(main)
    assert str(raised.traceback[-1].statement).strip() == 'A[i] = {}["missing"]'


def test_unknown_names_are_missing_attributes():
    assert not hasattr(T, "call_extern")
