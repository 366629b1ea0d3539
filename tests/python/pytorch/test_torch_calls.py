"""What a call may bring, what it returns, and what is refused."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from compiling import assert_same, check, compiled, small_network

import intarsia


def test_importing_intarsia_does_not_import_torch():
    code = "import sys, intarsia; assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_backend_is_an_entry_point():
    assert "intarsia" in torch.compiler.list_backends()


def test_weights_are_constants(new_plans):
    check(small_network(), [torch.randn(1, 3, 9, 9)])
    (plan,) = new_plans()
    # The norm has folded into the first convolution's weights.
    assert all(kernel["flops"] > 0 for kernel in plan["kernels"])
    assert len(plan["kernels"]) <= 2


def test_one_program_takes_every_size(new_plans):
    network = small_network()
    calls = [
        [torch.randn(batch, 3, height, width)] for batch, height, width in [(2, 9, 7), (5, 4, 33), (4, 6, 6)]
    ]
    check(lambda x: network(x).flatten(1).mean(1) * x.shape[2], *calls, dynamic=True)
    assert len(new_plans()) == 1


def test_sizes_that_are_rounded_from_floats(new_plans):
    def function(x):
        side = int(x.shape[0] ** 0.5)
        square = x[: side * side].reshape(1, 1, side, side)
        return torch.nn.functional.interpolate(square, scale_factor=1.7, mode="bilinear")

    check(function, [torch.randn(17)], [torch.randn(50)], dynamic=True)
    assert len(new_plans()) == 1


def test_integers_and_floats_may_vary(new_plans):
    def function(x, count, offset, factor):
        return x[:count].sin() * factor + offset, count * 2

    fast, x = compiled(function), torch.randn(9, 4)
    for count, offset, factor in [(2, 5, 0.5), (3, -7, 1.5), (8, 2**40, -2.0), (5, 0, 0.1)]:
        result, doubled = fast(x, count, offset, factor)
        assert_same(result, function(x, count, offset, factor)[0])
        assert doubled == 2 * count
    assert len(new_plans()) == 2


def test_channels_last_needs_no_copy(new_plans):
    network, x = small_network(), torch.randn(2, 3, 9, 7).contiguous(memory_format=torch.channels_last)
    assert check(network, [x])(x).stride() == network(x).stride()
    (plan,) = new_plans()
    assert all(kernel["flops"] > 0 for kernel in plan["kernels"])


@pytest.mark.parametrize(
    "view",
    [lambda x: x[1:, ::2], lambda x: x.permute(2, 0, 1), lambda x: x[:, :1].expand(4, 3, 7), lambda x: x[:0]],
    ids=["gaps", "permuted", "expanded", "empty"],
)
def test_strided_inputs(view):
    x = view(torch.randn(4, 5, 7))
    assert check(torch.tanh, [x])(x).stride() == torch.tanh(x).stride()


def test_memory_is_shared_with_the_compiled_model(monkeypatch):
    addresses, run = [], intarsia.Model.run

    def spy(model, feeds):
        results = run(model, feeds)
        addresses.extend([*(tensor.data_ptr() for tensor in feeds.values()), results[0].ctypes.data])
        return results

    monkeypatch.setattr(intarsia.Model, "run", spy)
    x = torch.randn(2, 3, 9, 7).contiguous(memory_format=torch.channels_last)
    y = compiled(small_network())(x)
    assert addresses == [x.data_ptr(), y.data_ptr()]


def test_views_alias_as_in_eager():
    def function(x):
        y = x.exp()
        return x[1:, 2], y.t(), y[1]

    x = torch.randn(4, 5)
    of_input, transposed, row = check(function, [x], [torch.randn(6, 7)])(x)
    assert of_input.data_ptr() == x[1:, 2].data_ptr()
    assert row.data_ptr() == transposed[:, 1].data_ptr()


def test_an_input_is_updated_in_place():
    def function(x):
        x[:, 1:3] *= 2
        x[0] = 7
        return x.sum(0)

    x = torch.randn(4, 5)
    y = x.clone()
    assert_same([compiled(function)(x), x], [function(y), y])


def test_graph_breaks(new_plans):
    first, second = torch.nn.Linear(5, 7), torch.nn.Linear(7, 3)

    def function(x):
        y = first(x)
        return second(y) if y.sum() > 0 else y.relu()

    x = 100 * torch.randn(2, 5)
    check(function, [x], [-x])
    assert len(new_plans()) == 3


def test_threads_follow_torch(monkeypatch):
    counts, run = [], intarsia.Model.run
    monkeypatch.setattr(intarsia.Model, "run", lambda model, x: counts.append(model.threads) or run(model, x))
    fast, before = compiled(torch.tanh), torch.get_num_threads()
    try:
        for count in (1, 2, 1):
            torch.set_num_threads(count)
            fast(torch.ones(3))
    finally:
        torch.set_num_threads(before)
    assert counts == [1, 2, 1]


def test_calls_from_many_threads():
    network, images = small_network(), torch.randn(16, 1, 3, 9, 9)
    fast = check(network, [images[0]])
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(torch.no_grad(fast), images))
    assert_same(results, [network(image) for image in images])


def test_a_call_that_needs_gradients_is_refused():
    network, x = small_network(), torch.randn(1, 3, 9, 9)
    fast = check(network, [x])
    with torch.enable_grad():
        with pytest.raises(intarsia.Unsupported, match=r"needs gradients.*torch\.no_grad"):
            fast(x)
        assert_same(fast.requires_grad_(False)(x), network(x))
        with pytest.raises(intarsia.Unsupported, match="needs gradients"):
            fast(x.requires_grad_())


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x.lgamma() + x.digamma(), r"(?s)lgamma.*digamma"),
        (lambda x: x.topk(2).values + x.sort().values[:, :2], r"(?s)topk.*sort"),
        (lambda x: torch.nn.functional.dropout(x), "dropout"),
        (lambda x: torch.nn.functional.avg_pool2d(x[None], 2, divisor_override=3), "divisor_override"),
        (lambda x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)), "the op cond"),
        (lambda x: x.to("meta") + 1, "must be on the CPU"),
        (lambda x: torch.fft.fft(x), "complex"),
    ],
)
def test_what_we_lack_is_named(function, message):
    with pytest.raises(intarsia.Unsupported, match=message):
        compiled(function)(torch.ones(4, 4))


def test_options(tmp_path, new_plans, command):
    x = torch.randn(2, 3, 9, 7).contiguous(memory_format=torch.channels_last)
    check(small_network(), [x], options={"disable": ["fuse"], "export_dir": tmp_path})
    assert len(new_plans()[0]["kernels"]) > 2
    (folder,) = tmp_path.iterdir()
    flags = (folder / "flags.txt").read_text()
    assert "ACDB" in flags
    command(f"verify {folder}/model.onnx {flags}")
    with pytest.raises(intarsia.InvalidInput, match="no option 'speed'"):
        compiled(torch.tanh, options={"speed": 11})(x)
    with pytest.raises(intarsia.InvalidInput, match="no mode 'max-autotune'"):
        compiled(torch.sin, mode="max-autotune")(x)
