"""Times Intarsia beside other inference engines. docs/benchmarks.md describes the method."""

import os
import sys

# Both peers would otherwise report their use to their makers, in the background of what is being timed.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # OpenVINO does without it.
