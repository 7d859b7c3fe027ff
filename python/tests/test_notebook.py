import nbclient
import nbformat


def test_the_notebook_runs_and_draws(examples, tmp_path):
    notebook = nbformat.read(examples / "placement.ipynb", as_version=4)
    nbclient.NotebookClient(
        notebook, timeout=300, resources={"metadata": {"path": tmp_path}}
    ).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    kinds = [kind for output in outputs for kind in output.get("data", {})]
    assert kinds.count("image/svg+xml") == 4
    assert kinds.count("text/html") >= 3
    assert not [output for output in outputs if output.get("name") == "stderr"]
