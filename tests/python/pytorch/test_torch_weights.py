"""Weights are compiled in, and yet no result is stale."""

import gc
import weakref

import pytest
import torch
from compiling import assert_same, check, compiled, small_network

import intarsia

X = torch.linspace(-1, 1, 3 * 25).reshape(1, 3, 5, 5)

CHANGES = {
    "load_state_dict": lambda network: network.load_state_dict(small_network().state_dict()),
    "assigning load": lambda network: network.load_state_dict(small_network().state_dict(), assign=True),
    "in place": lambda network: network[0].weight.mul_(2),
    "one element through data": lambda network: network[3].bias.data[2:3].fill_(9),
    "a buffer": lambda network: network[1].running_var.add_(1),
    "through numpy": lambda network: network[3].bias.detach().numpy().fill(5),
    "swapped data": lambda network: setattr(network[3].bias, "data", torch.randn(5)),
    "new parameter": lambda network: setattr(network[3], "bias", torch.nn.Parameter(torch.randn(5))),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=list(CHANGES))
def test_a_change_is_noticed(change, new_plans):
    network = small_network()
    fast = compiled(network)
    before = [fast(X) for _ in range(3)][-1]
    change(network)
    for _ in range(2):
        assert_same(fast(X), network(X))
    assert not torch.allclose(before, network(X))
    assert len(new_plans()) == 2


def test_reading_or_rewriting_the_same_values_compiles_nothing(new_plans):
    network = small_network()
    fast = check(network, [X], [X])
    network.load_state_dict({name: value.clone() for name, value in network.state_dict().items()})
    network[0].weight.detach().numpy()
    assert_same(fast(X), network(X))
    assert len(new_plans()) == 1


def test_memory_that_numpy_shared_before():
    network = small_network()
    array = network[3].bias.detach().numpy()
    fast = check(network, [X], [X], [X])
    array[0] = 3
    assert_same(fast(X), network(X))


def test_weights_made_in_inference_mode():
    with torch.inference_mode():
        network = small_network()
        fast = check(network, [X], [X])
        network[0].weight.neg_()
        assert_same(fast(X), network(X))


def test_each_graph_notices_a_change():
    network, other = small_network(), torch.randn(2, 3, 6, 6)
    fast = check(network, [X], [other], [X], [other], dynamic=False)
    network[0].weight.data.neg_()
    assert_same([fast(X), fast(other)], [network(X), network(other)])


def test_instances_of_one_class_keep_their_own_weights(new_plans):
    networks = [small_network(), small_network()]
    fast = [compiled(network) for network in networks]
    for _ in range(4):
        assert_same([one(X) for one in fast], [network(X) for network in networks])
    assert len(new_plans()) == 2


def test_a_program_is_freed_with_its_weights(monkeypatch):
    models, run = [], intarsia.Model.run
    monkeypatch.setattr(
        intarsia.Model, "run", lambda model, x: models.append(weakref.ref(model)) or run(model, x)
    )
    kept = check(small_network(), [X])
    check(small_network(), [X])
    gc.collect()
    assert [model() is not None for model in models] == [True, False]
    del kept


def test_a_weight_that_keeps_changing_becomes_an_input(new_plans):
    network = small_network()
    fast = compiled(network)
    for _ in range(10):
        network[3].bias.add_(1)
        assert_same(fast(X), network(X))
    assert len(new_plans()) == 4


def test_state_that_the_graph_updates(new_plans):
    ours, eager = torch.nn.BatchNorm2d(3), torch.nn.BatchNorm2d(3)
    fast = compiled(ours)
    for step in range(3):
        assert_same([fast(X + step), ours.state_dict()], [eager(X + step), eager.state_dict()])
    assert len(new_plans()) == 1
