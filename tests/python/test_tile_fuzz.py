"""Random tile kernels, and the fuzzer's own parts: a fuzzer that sees no fault passes too."""

from dataclasses import replace

import pytest

import fuzz.tile.check
import intarsia.language as T
from fuzz.campaign import check_seeds, report
from fuzz.tile.case import Case, as_test
from fuzz.tile.check import judge
from fuzz.tile.fuzzer import tile_fuzzer
from fuzz.tile.generate import random_case
from fuzz.tile.oracle import Undecided, evaluate

SUM = Case(
    {"x": ((5, 7), "int8"), "y": ((5,), "int32")},
    """
    with T.Kernel(1, 1, threads=4) as (bx, by):
        sums = T.alloc_fragment((5,), "int32")
        T.reduce(x, sums, "sum", 1, True)
        T.copy(sums, y)
    """,
    ["cpu"],
)


def test_random_kernels():
    fuzzer = tile_fuzzer()
    if failed := [outcome for outcome in check_seeds(fuzzer, range(60), jobs=2) if outcome.failure]:
        test = report(fuzzer, failed[0].seed, failed[0].case, failed[0].failure, seconds=10)
        pytest.fail(f"seeds {[outcome.seed for outcome in failed]} fail\n{test}", pytrace=False)


def test_a_seed_gives_one_case_that_prints_as_itself(monkeypatch):
    for seed in range(10):
        case, checked = random_case(seed), []
        assert case == random_case(seed)
        monkeypatch.setattr(fuzz.tile.check, "check", checked.append)
        exec(as_test("it", case) + "test_it()", {})
        assert checked[0].lines == case.lines
        assert replace(checked[0], body=case.body) == case


def test_a_wrong_result_is_a_failure(monkeypatch):
    assert judge(SUM) is None
    monkeypatch.setattr(T, "reduce", lambda source, target, *_: T.reduce_max(source, target))
    assert judge(SUM).kind == "AssertionError on cpu"


def test_the_oracle_refuses_what_the_language_leaves_open():
    with pytest.raises(Undecided, match="never written"):
        evaluate(replace(SUM, body=SUM.body.replace("True", "False")))


def test_shrinking_keeps_only_what_a_fault_needs():
    def fails(case):
        return "T.cumsum" in case.body and "webgpu" in case.targets

    large = next(case for case in map(random_case, range(500)) if fails(case) and len(case.lines) > 15)
    case = tile_fuzzer().shrink(large, fails)
    assert case.targets == ["webgpu"]
    assert len(case.lines) <= 7
