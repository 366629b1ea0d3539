"""Takes a graph from Dynamo to a function that runs it.

AOTAutograd makes the graph functional, and afterwards applies its mutations and aliases. What it hands us is
split into views that stay in PyTorch, and a computation that becomes an ONNX model.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn

from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.aot_autograd import make_boxed_func
from torch._guards import TracingContext
from torch.utils import _pytree

from intarsia._errors import Error, InvalidInput, Unsupported
from intarsia.torch._computation import Computation
from intarsia.torch._decompositions import decompositions
from intarsia.torch._export import export
from intarsia.torch._layers import keeping_layers_whole
from intarsia.torch._program import Options
from intarsia.torch._views import split_off_views

Function = Callable[..., Any]


def backend(
    graph: fx.GraphModule,
    inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Function:
    """What `backend="intarsia"` names. `Options` lists what `torch.compile` may pass in `options`."""
    try:
        if mode is not None:
            raise InvalidInput(f"the backend has no mode {mode!r}")
        settings = Options.parse(options or {})
        if _records_gradients(graph):
            _refuse_gradients()
        lower = aot_autograd(
            inference_compiler=partial(_compile, options=settings),
            fw_compiler=_refuse_gradients,
            decompositions=decompositions(),
            keep_inference_input_mutations=False,
        )
        with keeping_layers_whole():
            function: Function = lower(graph, inputs)
    except Error as error:
        # Dynamo would wrap an error raised here in one of its own, or hide it by running the graph eagerly.
        return partial(_raise, type(error), str(error))
    return function


def _raise(kind: type[Error], message: str, *_: object) -> NoReturn:
    raise kind(message)


def _records_gradients(graph: fx.GraphModule) -> bool:
    """Spares the tracing of a backward pass that would only be refused."""
    results = [node.meta.get("example_value") for node in graph.graph.output_node().all_input_nodes]
    return any(getattr(result, "grad_fn", None) for result in _pytree.tree_leaves(results))


def _refuse_gradients(*_: object) -> NoReturn:
    raise Unsupported(
        "this call needs gradients, and Intarsia only does inference; "
        "make it under torch.no_grad() or torch.inference_mode()"
    )


def _compile(graph: fx.GraphModule, _: Sequence[Any], options: Options) -> Function:
    metadata = TracingContext.get().fw_metadata
    # Parameters and buffers, apart from state that the graph itself updates.
    weights = set(metadata.static_input_indices) - set(metadata.mutated_inp_runtime_indices)
    whole = split_off_views(graph, lambda computed: Computation(export(computed, weights), options))
    function: Function = make_boxed_func(whole)
    return function
