"""`intarsia explain`."""

import json
from html.parser import HTMLParser

import numpy as np
import onnx
import pytest
from onnx.helper import make_node
from op_models import graph_model
from small_models import CONVOLUTION_INPUT, transpose, two_convolutions

import intarsia

# Markup in text and in an attribute, both kinds of terminal escape, and a forged line.
HOSTILE = "\"'><img src=x onerror=alert(1)></title></style>&amp;{0}\x1b[2J\x9b2J\x7f\nforged"
SPELT_OUT = "\"'><img src=x onerror=alert(1)></title></style>&amp;{0}\\x1b[2J\\xc2\\x9b2J\\x7f\\x0aforged"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.elements if attribute in attributes]

    def count(self, tag):
        return sum(name == tag for name, _ in self.elements)


@pytest.fixture
def plan(tmp_path):
    """Of model.onnx, beside which commands run."""
    onnx.save(two_convolutions(), tmp_path / "model.onnx")
    return intarsia.compile(tmp_path / "model.onnx").plan()


def facts(kernel):
    accesses = (f"{access['kind']} {access['width']}" for access in kernel["accesses"])
    return [kernel["name"], *kernel["nodes"], *kernel["layouts"], *kernel["reasons"], *accesses]


def test_json_is_the_plan(command, plan):
    assert json.loads(command("explain model.onnx --json").stdout) == plan
    command("compile model.onnx -o model.intarsia")
    assert json.loads(command("explain model.intarsia --json").stdout) == plan


def test_text_has_a_paragraph_for_each_kernel(command, plan):
    head, *paragraphs = command("explain model.onnx --seconds 0").stdout.split("\n\n")
    assert "Timed on x: float32[2, 3, 7, 9]." in head
    for kernel, paragraph in zip(plan["kernels"], paragraphs, strict=True):
        assert all(fact in paragraph for fact in [*facts(kernel), "against a floor of"])


def test_a_copy_is_called_one(command, tmp_path):
    onnx.save(transpose(CONVOLUTION_INPUT), tmp_path / "model.onnx")
    result = command("explain model.onnx --no-times")
    assert "of which 1 only moves data" in result.stdout
    assert "(only moves data)" in result.stdout
    assert "floor" not in result.stdout
    assert not result.stderr


@pytest.mark.parametrize("times", ["--seconds 0", "--no-times"])
def test_the_page_holds_the_plan_and_needs_nothing_else(command, plan, tmp_path, times):
    command(f"explain model.onnx --html page.html {times}")
    page = Page(tmp_path / "page.html")
    assert all(fact in page.text for kernel in plan["kernels"] for fact in facts(kernel))
    assert ("against a floor of" in page.text) == (times != "--no-times")
    assert page.count("circle") == len(plan["kernels"])
    assert page.count("path") == sum(len(kernel["sources"]) for kernel in plan["kernels"])
    assert set(page.values("href")) == {f"#{name}" for name in page.values("id")}
    assert not page.values("src")
    assert not page.count("script")


def test_a_wide_graph_gets_a_page_of_modest_size(command, tmp_path):
    names = [f"t{i}" for i in range(200)]
    nodes = [make_node("Neg", [a], [b]) for a, b in zip(["x", *names], names, strict=False)]
    model = graph_model([*nodes, make_node("Sum", names, ["y"])], {"x": np.ones(4, np.float32)})
    onnx.save(model, tmp_path / "model.onnx")
    command("explain model.onnx --html page.html --no-times --disable fuse")
    assert Page(tmp_path / "page.html").count("circle") > 200
    assert (tmp_path / "page.html").stat().st_size < 2**20


def test_names_stay_text(command, tmp_path):
    model = graph_model([make_node("Neg", [HOSTILE], ["y"], name=HOSTILE)], {HOSTILE: np.ones(4, np.float32)})
    (tmp_path / "<img>.onnx").write_bytes(model.SerializeToString())

    text, data = command("explain <img>.onnx --seconds 0"), command("explain <img>.onnx --json")
    assert f"nodes    {SPELT_OUT}\n" in text.stdout
    assert json.loads(data.stdout)["kernels"][0]["nodes"] == [HOSTILE]
    for output in text.stdout, text.stderr, data.stdout:
        assert output.replace("\n", "").isprintable()
        assert "\nforged" not in output

    command("explain <img>.onnx --seconds 0 --html page.html")
    page = Page(tmp_path / "page.html")
    assert not page.count("img")
    assert f"Timed on {SPELT_OUT}: " in page.text
    assert f"Nodes{SPELT_OUT}" in page.text


def test_names_that_are_not_utf8(command, tmp_path):
    model = graph_model([make_node("Neg", ["é@@"], ["y"], name="é@@")], {"é@@": np.ones(4, np.float32)})
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString().replace(b"@@", b"\x9b\xe2"))
    assert "Timed on é\\x9b\\xe2: " in command("explain model.onnx --seconds 0").stdout


def test_a_model_that_cannot_run_on_made_up_inputs_is_explained_all_the_same(command, tmp_path):
    np.save(tmp_path / "x.npy", CONVOLUTION_INPUT[:, :2])
    onnx.save(two_convolutions(free=True), tmp_path / "model.onnx")
    text = command("explain model.onnx").stdout
    assert "Not timed: " in text
    assert "second" in text
    command("explain model.onnx --input x=x.npy", status=1)


def test_a_model_without_kernels(command, tmp_path):
    onnx.save(graph_model([], {"y": np.ones(0, np.float32)}), tmp_path / "model.onnx")
    command("explain model.onnx --seconds 0")
    command("explain model.onnx --seconds 0 --html page.html")
    assert "nan" not in (tmp_path / "page.html").read_text()


@pytest.mark.usefixtures("plan")
def test_wrong_calls(command):
    command("explain model.onnx --json --html page.html", status=2)
    command("explain model.onnx --html", status=2)
    assert "would overwrite the model" in command("explain model.onnx --html model.onnx", status=1).stderr
    assert "absent" in command("explain model.onnx --no-times --html absent/page.html", status=1).stderr
