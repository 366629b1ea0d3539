"""The version of ONNX in which graphs are exported."""

import onnxscript

OPSET = 23
op = onnxscript.opset23
