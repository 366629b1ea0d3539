"""The code on the tile language's page runs, and its assertions hold."""

import re
import runpy
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "tile-language.md"


def test_the_tutorial_runs(tmp_path):
    script = tmp_path / "tutorial.py"
    script.write_text("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)))
    runpy.run_path(str(script))
