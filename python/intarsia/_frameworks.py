"""What a kernel's call needs from other array libraries. None is imported unless the caller has done so."""

import importlib
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intarsia._errors import Unsupported

_DLPACK_CUDA = (2, 13)  # Its plain and its managed memory.
_LEGACY_STREAM = 1  # DLPack's number for the default stream, which is the driver's 0.


def torch_of(tensor: object) -> Any:
    """The module `torch`, if the tensor is its."""
    torch = sys.modules.get("torch")
    return torch if torch and isinstance(tensor, torch.Tensor) else None


def is_on_gpu(tensor: Any) -> bool:
    if torch_of(tensor):
        return bool(tensor.is_cuda)
    return hasattr(tensor, "__dlpack_device__") and tensor.__dlpack_device__()[0] in _DLPACK_CUDA


def export(tensor: Any) -> object:
    """A DLPack capsule, whose contents are ready for work on `stream(tensor)`."""
    if torch := torch_of(tensor):
        # Several times faster than `__dlpack__`, and it takes tensors that require a gradient.
        return torch.utils.dlpack.to_dlpack(tensor)
    queue = {"stream": _LEGACY_STREAM} if is_on_gpu(tensor) else {}
    try:
        return tensor.__dlpack__(max_version=(1, 0), **queue)
    except TypeError:
        return tensor.__dlpack__(**queue)


def stream(like: Any, device: int) -> int:
    """PyTorch's current stream, or for other libraries the default one."""
    torch = torch_of(like)
    return torch._C._cuda_getCurrentRawStream(device) if torch else 0


def allocate(shape: Sequence[int], dtype: str, like: Any) -> Any:
    """An uninitialised tensor of the same library as `like`, and on the same device."""
    if torch := torch_of(like):
        return like.new_empty(shape, dtype=getattr(torch, dtype))
    library = _library_of(like)
    if not hasattr(library, "empty"):
        raise Unsupported(f"cannot allocate a result beside a {type(like).__name__}; pass it as an argument")
    return library.empty(tuple(shape), dtype=getattr(library, dtype))


def adopt(array: NDArray[Any], dtype: str, like: Any) -> Any:
    """A result as a tensor of the same library as `like`. One of bfloat16 comes as its bits."""
    if torch := torch_of(like):
        tensor = torch.from_numpy(array)
        return tensor.view(torch.bfloat16) if dtype == "bfloat16" else tensor
    if dtype == "bfloat16":
        return array.view(numpy_type(dtype))
    library = _library_of(like)
    return library.from_dlpack(array) if hasattr(library, "from_dlpack") else array


def numpy_type(dtype: str) -> np.dtype[Any]:
    if dtype == "bfloat16":
        try:
            importlib.import_module("ml_dtypes")  # It makes the name known to NumPy.
        except ImportError:
            raise Unsupported("a NumPy array of bfloat16 needs the package ml_dtypes") from None
    return np.dtype(dtype)


def to_numpy(tensor: Any) -> NDArray[Any]:
    """The values of any tensor in the host's memory, with bfloat16 widened."""
    if torch := torch_of(tensor):
        tensor = (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)
    elif not isinstance(tensor, np.ndarray) and hasattr(tensor, "__dlpack__"):
        tensor = np.from_dlpack(tensor, device="cpu") if is_on_gpu(tensor) else np.from_dlpack(tensor)
    array = np.asarray(tensor)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def clone(argument: Any) -> Any:
    """A copy that a kernel may overwrite. A number is its own."""
    if torch_of(argument):
        return argument.detach().clone()
    if hasattr(argument, "copy"):
        return argument.copy()
    return np.from_dlpack(argument).copy() if hasattr(argument, "__dlpack__") else argument


def synchronize() -> None:
    """Waits for the work that PyTorch or CuPy has queued on a GPU."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.synchronize()
    elif cupy := sys.modules.get("cupy"):
        cupy.cuda.Device().synchronize()


def _library_of(tensor: Any) -> Any:
    if hasattr(tensor, "__array_namespace__"):
        return tensor.__array_namespace__()
    return sys.modules.get(type(tensor).__module__.partition(".")[0])
