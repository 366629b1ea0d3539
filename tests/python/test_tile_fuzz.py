"""Random tile kernels."""

import pytest

from fuzz.campaign import check_seeds, report
from fuzz.tile.fuzzer import tile_fuzzer


@pytest.mark.parametrize(
    ("targets", "seeds"),
    [(["cpu", "simulator", "nvrtc"], range(200)), (["webgpu"], range(200, 240))],
    ids=["cpu", "webgpu"],
)
def test_random_kernels(targets, seeds):
    fuzzer = tile_fuzzer(targets)
    outcomes = list(check_seeds(fuzzer, seeds, jobs=2))
    failed = [outcome for outcome in outcomes if outcome.failure not in (None, fuzzer.excused)]
    if failed:
        test = report(fuzzer, failed[0].seed, failed[0].case, failed[0].failure, seconds=10)
        pytest.fail(f"seeds {[outcome.seed for outcome in failed]} fail\n{test}", pytrace=False)
    assert sum(outcome.failure == fuzzer.excused for outcome in outcomes) <= len(seeds) // 10
