"""Whole models, against ONNX Runtime."""

from functools import cache

import pytest
from huggingface_hub.errors import LocalEntryNotFoundError

import intarsia
from bench.accuracy import assert_close, bits
from bench.engines import OnnxRuntime
from bench.models import MAIN_MODELS, MODELS, model_path
from bench.repeatability import THREAD_COUNTS

# Batch, height and width. The network halves its maps five times, so odd sizes round at every stage, and the
# smallest ones end as a single pixel.
IMAGE_SIZES = [(1, 224, 224), (3, 64, 64), (2, 97, 131), (1, 33, 250), (5, 32, 32), (1, 1, 1)]

# Batch and length: both ends of each range, and lengths on either side of a vector or a tile. Large and small
# alternate, so that a run finds what a different size left in the arena.
TEXT_SIZES = [
    (32, 512), (1, 1), (8, 77), (1, 2), (1, 512), (32, 1), (2, 257), (1, 8), (31, 33), (3, 15),
    (1, 511), (4, 16), (1, 128), (5, 17), (7, 63), (13, 7), (2, 65), (17, 31), (1, 384),
]  # fmt: skip


def path_of(name):
    try:
        return model_path(name)
    except LocalEntryNotFoundError:
        pytest.skip("the model hub cannot be reached")


@cache
def reference(name):
    return OnnxRuntime().open(path_of(name), threads=2)


def check(model, name, *size):
    feeds = MODELS[name].feeds(*size)
    assert_close(model.run(feeds), reference(name)(feeds))


@pytest.fixture(scope="module")
def compiled(target):
    """Compiles a model on first use. All sizes then go through that one program."""
    return cache(lambda name: intarsia.compile(path_of(name), target=target))


@pytest.mark.parametrize("name", [*MAIN_MODELS, "densenet121", "convnext_tiny"])
def test_fixed_sizes(compiled, name):
    check(compiled(name), name)


@pytest.mark.parametrize("name", ["shufflenet_v2", "shufflenet_v2_free", "densenet121", "convnext_tiny"])
def test_few_kernels_only_move_data(compiled, name):
    copies = [kernel["nodes"] for kernel in compiled(name).plan()["kernels"] if kernel["flops"] == 0]
    assert len(copies) <= 2


@pytest.mark.parametrize("size", IMAGE_SIZES, ids=str)
def test_free_image_sizes(compiled, size):
    check(compiled("shufflenet_v2_free"), "shufflenet_v2_free", *size)


@pytest.mark.parametrize("size", TEXT_SIZES, ids=str)
def test_free_text_sizes(compiled, size):
    check(compiled("minilm_hub"), "minilm_hub", *size)


@pytest.mark.parametrize(("name", "size"), [("shufflenet_v2_free", (2, 97, 131)), ("minilm_hub", (8, 77))])
def test_free_sizes_fixed_when_compiling(name, size):
    shapes = {key: value.shape for key, value in MODELS[name].feeds(*size).items()}
    check(intarsia.compile(path_of(name), shapes=shapes), name, *size)


@pytest.mark.parametrize("optimization", intarsia.optimizations())
def test_no_optimization_is_needed_for_correctness(optimization):
    check(intarsia.compile(path_of("shufflenet_v2"), disable=[optimization]), "shufflenet_v2")


@pytest.mark.parametrize(
    ("name", "size"),
    [*((name, ()) for name in MAIN_MODELS), ("shufflenet_v2_free", (2, 97, 131)), ("minilm_hub", (8, 77))],
    ids=str,
)
def test_same_bits_at_any_thread_count_and_on_every_run(target, name, size):
    feeds = MODELS[name].feeds(*size)
    models = (intarsia.compile(path_of(name), target=target, threads=threads) for threads in THREAD_COUNTS)
    distinct = len({bits(model.run(feeds)) for model in models for _ in range(2)})
    assert distinct == 1


@pytest.mark.parametrize("name", ["shufflenet_v2", "minilm_hub"])
def test_saved_program_gives_the_same_bits(compiled, name, tmp_path):
    feeds, saved = MODELS[name].feeds(), tmp_path / "model.intarsia"
    compiled(name).save(saved)
    assert bits(intarsia.load(saved).run(feeds)) == bits(compiled(name).run(feeds))
