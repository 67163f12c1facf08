"""The notebooks' code runs here, without a kernel, and so shares the other tests' compilations.

After changing one, store its outputs again: jupyter execute --inplace notebooks/NAME.ipynb
"""

import json
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
mpl.use("agg")


def code_cells(path):
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


@each_notebook
def test_it_runs_and_draws_the_figures_that_it_shows(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in code_cells(path):
        plt.close("all")
        exec(compile("".join(cell["source"]), f"{path.name}, {cell['id']}", "exec"), names)
        stored = [output for output in cell["outputs"] if "image/png" in output.get("data", {})]
        assert len(plt.get_fignums()) == len(stored)
    plt.close("all")


@each_notebook
def test_it_was_run_from_top_to_bottom_without_complaint(path):
    cells = code_cells(path)
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell["outputs"]]
    assert not [out for out in outputs if "ename" in out or "Warning" in str(out.get("text"))]
