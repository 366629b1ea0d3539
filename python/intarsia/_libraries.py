"""Finds the GPU libraries that come inside Python packages."""

import functools
import importlib.util
from pathlib import Path

from intarsia import _native


@functools.cache
def offer_gpu_libraries() -> None:
    """Tells the runtime of those that are installed, without importing their packages."""
    if library := _find("wgpu", "resources/libwgpu_native-release.so"):
        _native.set_webgpu_library(library)
    # CUDA 13 is in the folder `cu13`, and 12 in `cuda_nvrtc`.
    if library := _find("nvidia", "cu*/lib/libnvrtc.so.*"):
        _native.set_nvrtc_library(library)


def _find(package: str, pattern: str) -> Path | None:
    """Of several versions, the newest."""
    spec = importlib.util.find_spec(package)
    folders = (spec and spec.submodule_search_locations) or []
    found = [path for folder in folders for path in Path(folder).glob(pattern)]
    return max(found, key=lambda path: path.name, default=None)
