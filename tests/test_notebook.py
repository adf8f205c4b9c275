"""The example notebook runs, and shows its training as it goes."""

import nbformat
from nbclient import NotebookClient
from tiny import ROOT


def test_the_example_notebook_runs_and_shows_progress_and_samples(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "examples" / "quickstart.ipynb", 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert cells[0].source.startswith("MINUTES = ")
    cells[0].source = "MINUTES = 0.25"
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": ROOT}}).execute()
    (training,) = (cell for cell in cells if "ivi_tf.train(" in cell.source)
    shown = [output.data for output in training.outputs if output.output_type == "display_data"]
    assert [sum(kind in each for each in shown) for kind in ("text/html", "image/png")] == [1, 1]
