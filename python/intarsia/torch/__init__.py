"""The backend of `torch.compile`, for inference. PyTorch finds it through an entry point.

>>> model = torch.compile(model.eval(), backend="intarsia")
>>> with torch.no_grad():
...     logits = model(image)
"""

from intarsia.torch._backend import backend
from intarsia.torch._program import plans

__all__ = ["backend", "plans"]
