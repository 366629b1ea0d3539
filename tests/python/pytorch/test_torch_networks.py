"""Three of the architectures. `bench.pytorch.check` has all twenty."""

import pytest

from bench.pytorch.check import check


@pytest.mark.parametrize(("name", "dynamic"), [("swin", False), ("bert", True), ("llama", False)])
def test_a_network_matches_eager(name, dynamic):
    graphs, _, share_of_tolerance = check(name, dynamic)
    assert graphs == 1
    assert share_of_tolerance <= 1
