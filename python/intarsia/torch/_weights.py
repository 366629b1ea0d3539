"""Notices that weights have changed, without reading them on every call.

A tensor's version counter misses writes through `.data`, and a tensor made in inference mode has none. So
each weight's storage is marked copy-on-write, with no second owner. The first access that may write to it
then removes the mark and copies nothing. Only weights that have lost their mark are read again.
"""

import ctypes
import threading
import weakref
from collections.abc import Callable, Sequence

import torch

from intarsia import _native

_is_marked = torch._C._is_cow_tensor


class _Marks:
    """A storage may serve several graphs. One that renews its mark must not hide a write from the others."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.clock = 0
        self.times: weakref.WeakKeyDictionary[torch.UntypedStorage, int] = weakref.WeakKeyDictionary()

    def renew(self, tensor: torch.Tensor) -> int | None:
        """Since when the tensor has not been written. None if others than PyTorch can write to it."""
        storage = tensor.untyped_storage()
        # Memory that a file, NumPy or another process shares cannot be resized.
        if not storage.resizable() or storage.is_shared() or storage.nbytes() == 0:
            return None
        with self.lock:
            if not _is_marked(tensor) or storage not in self.times:
                self.clock += 1
                self.times[storage] = self.clock
                torch._lazy_clone(tensor)
            return self.times[storage]


_marks = _Marks()


class Watch:
    """Follows the contents of some tensors, and keeps none of them alive."""

    def __init__(self, tensors: Sequence[torch.Tensor], on_release: Callable[[], object]) -> None:
        """`on_release` is called when the memory of one of them is freed."""
        self._storages = [weakref.ref(t.untyped_storage(), lambda _: on_release()) for t in tensors]
        self._times: list[int | None] = [None] * len(tensors)
        self._digests = [b""] * len(tensors)
        self._clock = -1
        self.changed(tensors)

    def changed(self, tensors: Sequence[torch.Tensor]) -> list[int]:
        """The positions of those whose contents differ from the last time. They must lie where they did."""
        if self._clock == _marks.clock and all(map(_is_marked, tensors)):
            return []
        positions = []
        clock = _marks.clock
        for position, tensor in enumerate(tensors):
            time = _marks.renew(tensor)
            if time is None or time != self._times[position]:
                digest = _native.digest(contents(tensor))
                if digest != self._digests[position]:
                    positions.append(position)
                self._times[position], self._digests[position] = time, digest
        self._clock = clock
        return positions


def contents(tensor: torch.Tensor) -> memoryview:
    """Its elements in row-major order. Going through NumPy would count as a write."""
    dense = tensor.detach().contiguous()
    if dense.nbytes == 0:
        return memoryview(b"")
    memory = (ctypes.c_ubyte * dense.nbytes).from_address(dense.const_data_ptr())
    memory.owner = dense
    return memoryview(memory).cast("B")
