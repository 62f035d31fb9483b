"""The notebooks run, and show their progress, tables and pictures."""

from pathlib import Path

import nbclient
import nbformat
import pytest

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


class Recorder(nbclient.NotebookClient):
    """Keeps all that was shown, since a progress bar is gone when its cell ends."""

    def process_message(self, msg, cell, cell_index):
        self.shown.append(msg["content"].get("data", {}))
        return super().process_message(msg, cell, cell_index)


@pytest.mark.parametrize(
    ("name", "marks"),
    [
        ("digits", ["<progress", "<img", "image/png"]),
        ("stan", ["<table", "image/png"]),
        ("forecasting", ["<table", "image/png"]),
    ],
)
def test_a_notebook_runs(name, marks):
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    for cell in notebook.cells:
        cell.source = cell.source.replace("time=105", "time=2")
    client = Recorder(notebook, timeout=300)
    client.shown = []
    client.execute()
    shown = "".join(kind + str(content) for bundle in client.shown for kind, content in bundle.items())
    assert [mark for mark in marks if mark not in shown] == []
    assert not [
        output for cell in notebook.cells for output in cell.get("outputs", []) if output.get("name") == "stderr"
    ]
