"""Each test starts with no compiled graphs, and with gradients off."""

import pytest
import torch

import intarsia


@pytest.fixture(autouse=True)
def inference():
    torch.compiler.reset()
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture
def new_plans(inference):
    """Gives the plans that the test has made so far."""
    earlier = len(intarsia.torch.plans())
    return lambda: intarsia.torch.plans()[earlier:]
