"""The compile cache, as seen from outside."""

import os
import subprocess
import sys

import onnx
import pytest
from numpy.testing import assert_array_equal
from small_models import BIAS, add_bias, random_rows

import intarsia


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("INTARSIA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def entries(cache):
    """Each program with its inode, which changes when the file is written again."""
    return {path: path.stat().st_ino for path in cache.glob("*.cached")}


def assert_adds(bias, source, **options):
    x = random_rows(3)
    assert_array_equal(intarsia.compile(source, **options).run({"x": x})[0], x + bias)


def test_the_second_compile_is_a_hit(cache, tmp_path):
    assert_adds(BIAS, add_bias())
    stored = entries(cache)
    assert len(stored) == 1

    onnx.save(add_bias(), tmp_path / "model.onnx")
    assert_adds(BIAS, tmp_path / "model.onnx", threads=3)
    assert entries(cache) == stored


def test_weights_and_options_get_entries_of_their_own(cache):
    assert_adds(BIAS, add_bias())
    assert_adds(-BIAS, add_bias(-BIAS))
    assert_adds(BIAS, add_bias(), shapes={"x": (3, 4)})
    assert_adds(BIAS, add_bias(), disable=["fuse"])
    assert len(entries(cache)) == 4


def test_notices_a_change_of_external_data(cache, tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(add_bias(), path, save_as_external_data=True, location="weights", size_threshold=0)
    for bias in BIAS, -BIAS, BIAS:
        (tmp_path / "weights").write_bytes(bias.tobytes())
        assert_adds(bias, path)
    assert len(entries(cache)) == 2

    (tmp_path / "weights").unlink()
    with pytest.raises(intarsia.InvalidInput, match="weights"):
        intarsia.compile(path)


def test_can_be_turned_off(cache):
    assert_adds(BIAS, add_bias(), cache=False)
    assert not cache.exists()


def test_defaults_to_the_xdg_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("INTARSIA_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert_adds(BIAS, add_bias())
    assert len(entries(tmp_path / "intarsia")) == 1


@pytest.mark.parametrize("part", [slice(64), slice(-64, None)], ids=["header", "weights"])
def test_a_damaged_entry_is_replaced(cache, part):
    assert_adds(BIAS, add_bias())
    (entry,) = entries(cache)
    intact = entry.read_bytes()
    damaged = bytearray(intact)
    damaged[part] = b"\x55" * 64
    entry.write_bytes(damaged)
    assert_adds(BIAS, add_bias())
    assert entry.read_bytes() == intact


def test_a_folder_that_cannot_be_made_is_harmless(cache):
    cache.write_text("a file")
    assert_adds(BIAS, add_bias())
    assert cache.read_text() == "a file"


def test_the_size_is_bounded(cache, monkeypatch):
    monkeypatch.setenv("INTARSIA_CACHE_MIB", "1")
    cache.mkdir()
    old = cache / f"{0:032x}.cached"
    old.write_bytes(bytes(1 << 20))
    os.utime(old, (0, 0))
    assert_adds(BIAS, add_bias())
    assert not old.exists()
    assert len(entries(cache)) == 1

    monkeypatch.setenv("INTARSIA_CACHE_MIB", "1G")
    with pytest.raises(intarsia.InvalidInput, match="INTARSIA_CACHE_MIB"):
        intarsia.compile(add_bias())


def test_processes_can_race_for_one_entry(cache, tmp_path):
    onnx.save(add_bias(), tmp_path / "model.onnx")
    command = [sys.executable, "-m", "intarsia", "run", tmp_path / "model.onnx"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
    assert len({process.communicate()[0] for process in processes}) == 1
    assert [process.returncode for process in processes] == [0] * 4
    assert [path.suffix for path in cache.iterdir()] == [".cached"]
