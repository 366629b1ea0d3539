"""The `intarsia` command."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from small_models import (
    BIAS,
    add_bias,
    look_up,
    product_and_difference,
    random_rows,
    transpose,
    two_convolutions,
)

import intarsia

X = random_rows(3)


@pytest.fixture(autouse=True)
def folder(tmp_path):
    """Commands run here, beside model.onnx and x.npy."""
    onnx.save(add_bias(), tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", X)
    return tmp_path


def test_help_and_version(command):
    assert all(name in command("--help").stdout for name in ("run", "compile", "bench", "explain", "verify"))
    assert command("--version").stdout == f"intarsia {intarsia.__version__}\n"


@pytest.mark.parametrize(
    "array", [X, np.asfortranarray(X), X.astype(">f4"), X[:0]], ids=["c", "f", "big", "empty"]
)
@pytest.mark.parametrize("version", [(1, 0), (3, 0)], ids=str)
def test_run_reads_and_writes_npy(command, folder, array, version):
    with (folder / "in.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version)
    result = command("run model.onnx --input x=in.npy --output results/new")
    assert "random" not in result.stderr
    assert_array_equal(np.load(folder / "results/new/y.npy"), array + BIAS, strict=True)


def test_run_with_a_scalar_in_and_a_vector_out(command, folder):
    onnx.save(look_up(), folder / "model.onnx")
    np.save(folder / "index.npy", np.int64(2))
    assert command("run --input index=index.npy model.onnx").stdout == "row: float32[4] = [8, 9, 10, 11]\n"
    command("run model.onnx --input index=index.npy --output .")
    assert np.load(folder / "row.npy").tolist() == [8, 9, 10, 11]


def test_run_reads_fortran_order_in_three_dimensions(command, folder):
    x = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
    np.save(folder / "x.npy", np.asfortranarray(x))
    onnx.save(transpose(x), folder / "model.onnx")
    command("run model.onnx --input x=x.npy --output .")
    assert_array_equal(np.load(folder / "y.npy"), x.T, strict=True)


def test_run_announces_seeded_random_inputs(command):
    first, again, other = (command(f"run model.onnx --shape x=5,4 --seed {seed}") for seed in (1, 1, 2))
    assert "random (seed 1)" in first.stderr
    assert first.stdout.startswith("y: float32[5, 4] = ")
    assert first.stdout == again.stdout != other.stdout


def test_run_refuses_only_some_of_the_inputs(command, folder):
    onnx.save(product_and_difference(), folder / "model.onnx")
    assert 'missing input "b"' in command("run model.onnx --input a=x.npy", status=1).stderr


def test_names_stay_text(command, folder):
    onnx.save(add_bias(output="../up\x1b[2J"), folder / "model.onnx")
    assert "../up\\x1b[2J" in command("run model.onnx --output results").stdout
    assert [path.name for path in (folder / "results").iterdir()] == ["_.._up__2J.npy"]


def test_compile_saves_what_run_and_bench_open(command, folder):
    command("compile model.onnx -o model.intarsia --no-cache --disable fuse")
    (folder / "model.onnx").unlink()
    command("run model.intarsia --input x=x.npy --output . --threads 2")
    assert_array_equal(np.load(folder / "y.npy"), X + BIAS)

    report = command("bench model.intarsia --shape x=9x4 --seconds 0 --threads 1").stdout
    assert intarsia.load(folder / "model.intarsia").plan()["kernels"][0]["name"] in report
    assert "(runs: 3, threads: 1)" in report


@pytest.mark.parametrize(
    "line",
    [
        "run --disable fuse",
        "run --target cpu:avx2",
        "run --shape x=9,4 --input x=x.npy",
        "explain --shape x=9,4 --json",
        "explain --shape x=9,4 --no-times",
    ],
)
def test_a_saved_program_refuses_what_it_cannot_honour(command, line):
    command("compile model.onnx -o model.intarsia")
    assert "already compiled" in command(f"{line} model.intarsia", status=1).stderr


def test_outputs_and_layouts(command, folder):
    onnx.save(two_convolutions(free=[0]), folder / "model.onnx")
    options = "--outputs y,wide --layout Conv=NHWC,,NCHW4c --io-layout x=NHWC --io-layout y=NCHW4c"
    result = command(f"run model.onnx --shape x=1,3,7,9 {options}")
    assert "x: float32[1, 7, 9, 3]" in result.stderr
    assert [line.split(" =")[0] for line in result.stdout.splitlines()] == [
        "y: float32[1, 2, 5, 9, 4]",
        "wide: float32[1, 19, 7, 9]",
    ]
    command(f"verify model.onnx {options}")
    assert 'node "first"' in command("run model.onnx --layout Conv=NWC", status=1).stderr


def test_compile_emits_each_stage(command):
    stages = ["graph", "plan", "kernel", "source", "asm"]
    texts = {command(f"compile model.onnx --emit {stage}").stdout for stage in stages}
    assert len(texts - {""}) == len(stages)


def test_verify(command):
    assert command("verify model.onnx --input x=x.npy").stdout.split()[:2] == ["ok", "y:"]


@pytest.mark.parametrize(
    "line",
    [
        "",
        "walk model.onnx",
        "run",
        "run model.onnx --colour",
        "run model.onnx --threads 0",
        "run model.onnx --disable fuze",
        "run model.onnx --shape x=1,four",
        "run model.onnx --input x.npy",
        "run model.onnx --input x=x.npy --input x=x.npy",
        "run model.onnx --layout NHWC",
        "run model.onnx --io-layout x=NC --io-layout x=CN",
        "compile model.onnx",
        "compile model.onnx --emit poetry",
        "bench model.onnx --seconds nan",
        "bench model.onnx --seconds inf",
        "bench model.onnx --seconds=-1",
    ],
)
def test_a_wrong_call_exits_with_2(command, line):
    assert "--help" in command(line, status=2).stderr


@pytest.mark.parametrize("word", ["runn", "model.onnx"])
def test_a_mistyped_subcommand_is_named(command, word):
    assert f'no subcommand "{word}"; the subcommands are run, compile, ' in command(word, status=2).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run absent.onnx", "absent.onnx': No such file"),
        ("run x.npy", "x.npy"),
        ("run model.onnx --input z=x.npy", 'unknown input "z"'),
        ("run model.onnx --input x=model.onnx", "model.onnx: this is not a .npy file"),
        ("run model.onnx --output x.npy", "cannot make the folder"),
        ("verify model.onnx --input z=x.npy", 'unknown input "z"'),
        ("compile model.onnx -o model.onnx", "'model.onnx' exists and is not a saved program"),
    ],
)
def test_a_failure_exits_with_1(command, line, message):
    assert message in command(line, status=1).stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"(3, 4)", b"(9, 4)", "truncated"),
        (b"(3, 4)", b"(-3,4)", "negative size"),
        (b"(3, 4)", b"(3, ?)", "where numbers belong"),
        (b"<f4", b"<c8", "'<c8' is not supported"),
        (b"shape", b"SHAPE", "has no 'shape'"),
    ],
)
def test_a_damaged_npy_file_is_refused(command, folder, old, new, message):
    path = folder / "x.npy"
    path.write_bytes(path.read_bytes().replace(old, new))
    assert message in command("run model.onnx --input x=x.npy", status=1).stderr
