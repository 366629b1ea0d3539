"""Runs an exported graph on whichever weights a call brings.

Dynamo passes weights as arguments, and gives all instances of a module one graph. We compile them in as
constants. So a graph has a program for each set of weights, which lasts until they change or are freed.
"""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from intarsia.torch._export import Exported
from intarsia.torch._program import Options, Program
from intarsia.torch._weights import Watch

#: A weight that has changed before this many calls in a row becomes an input, so that compiling stops.
CHANGES_IN_A_ROW = 3


class Computation:
    def __init__(self, exported: Exported, options: Options) -> None:
        self._exported = exported
        self._options = options
        self._lock = threading.Lock()
        self._set_constants(exported.weights)

    def __call__(self, *arguments: Any) -> list[torch.Tensor]:
        with self._lock:
            program = self._program_for(arguments)
        return program.run(arguments)

    def _set_constants(self, names: Sequence[str]) -> None:
        self._constants = names
        self._positions = [self._exported.tensors[name] for name in names]
        self._streaks: dict[str, int] = {}
        self._instances: dict[tuple[int, ...], _Instance] = {}

    def _program_for(self, arguments: Sequence[Any]) -> Program:
        weights = [arguments[position] for position in self._positions]
        addresses = tuple(map(torch.Tensor.const_data_ptr, weights))
        instance = self._instances.get(addresses)
        if instance is None:
            instance = _Instance(Watch(weights, partial(self._instances.pop, addresses, None)))
            self._instances[addresses] = instance
        elif changed := [self._constants[position] for position in instance.watch.changed(weights)]:
            instance.program = None
            self._streaks = {name: self._streaks.get(name, 0) + 1 for name in changed}
            if restless := {name for name, count in self._streaks.items() if count >= CHANGES_IN_A_ROW}:
                self._set_constants([name for name in self._constants if name not in restless])
                return self._program_for(arguments)
        else:
            self._streaks = {}
        if instance.program is None:
            constants = dict(zip(self._constants, weights, strict=True))
            instance.program = Program(self._exported, constants, self._options)
        return instance.program


class _Instance:
    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.program: Program | None = None
