import json
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import tributary_place as tp


@pytest.mark.parametrize(
    "keywords",
    [
        {"seed": 7},
        {"strategy": "nemo-sgd", "trials": 4, "seed": 2},
        {"max_depth": 3, "hop_cost": 0.5, "headroom": 0.1, "effort": "low"},
        {"objective": "aggregators", "within": 2, "max_share": 0.6, "effort": "low"},
    ],
)
def test_python_and_the_command_give_the_same_plan(frame, command, tmp_path, keywords):
    frame.to_csv(tmp_path / "nodes.csv", index=False)
    flags = [it for key, value in keywords.items() for it in ("--" + key.replace("_", "-"), value)]
    summary = command("place", "nodes.csv", "--out", "tree.csv", "--out", "tree.json", *flags)
    tree = tp.place(frame, sink="sink", **keywords)
    assert (
        tree.links.to_pandas().values.tolist() == pd.read_csv(tmp_path / "tree.csv").values.tolist()
    )
    assert tree.metrics == summary["metrics"]
    tree.write(tmp_path / "ours.json")
    assert (tmp_path / "ours.json").read_text() == (tmp_path / "tree.json").read_text()


def test_every_kind_of_table_gives_the_same_tree(frame, tmp_path):
    frame = frame.assign(zone=["a", "b"] * 60, tags=[[1, 2]] * 120)
    flat = frame.drop(columns="tags")
    frame.set_index("id").to_parquet(tmp_path / "pandas.parquet")
    pl.from_pandas(frame).write_parquet(tmp_path / "polars.parquet")
    flat.to_csv(tmp_path / "nodes.csv.gz", index=False)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"note": ["Read me"]}).to_excel(book, sheet_name="About")
        flat.to_excel(book, sheet_name="Nodes", index=False, startrow=2, startcol=1)
    expected = tp.place(frame, effort="none").links.to_dicts()
    for source in [
        pl.from_pandas(frame),
        frame.set_index("id"),
        flat.astype({"id": "category", "capacity": "Int64", "weight": "string"}),
        flat.to_dict("list"),
        flat.to_dict("records"),
        flat.to_records(index=False),
        *(tmp_path / name for name in ["pandas.parquet", "polars.parquet", "nodes.csv.gz"]),
        tmp_path / "book.xlsx#nodes",
    ]:
        tree = tp.place(source, effort="none")
        assert tree.links.to_dicts() == expected
        assert tree.nodes.to_polars()["zone"].to_list()[:2] == ["a", "b"]
    with pytest.raises(tp.InputError, match='no sheet "links"; the sheets are "About", "Nodes"'):
        tp.read(tmp_path / "book.xlsx#links")


def test_a_formula_without_a_value_is_no_empty_cell(tmp_path):
    pd.DataFrame({"id": ["sink"], "x": 0, "y": 0, "capacity": "=2*3"}).to_excel(tmp_path / "a.xlsx")
    with pytest.raises(tp.InputError, match="formula in row 2, column 5 has no value"):
        tp.read(tmp_path / "a.xlsx")


def test_ids_that_are_numbers_come_back_as_numbers():
    nodes = {"id": [10, 2**60 + 1, 3], "x": [0, 1, 2], "y": [0, 0, 0]}
    assert tp.place(nodes, sink=10).links.to_pandas()["node"].tolist() == [2**60 + 1, 3]
    named = {**nodes, "id": ["10", "007", "3"]}
    assert tp.place(named, sink="10").links.to_pandas()["node"].tolist() == ["007", "3"]


def test_a_square_array_holds_latencies_and_another_coordinates():
    matrix = np.array([[0, 10, 50], [10, 0, 5], [50, 5, np.nan]])
    for source in [matrix, pd.DataFrame(matrix)]:
        assert tp.place(source, sink=0).metrics["latency_ms"]["max"] == 15
    hosts = {"id": ["sink", "a", "b"], "capacity": [2, 0, 0]}
    assert tp.place(hosts, rtt=matrix).metrics["latency_ms"]["max"] == 50
    points = tp.read(np.array([[0, 0], [3, 4], [6, 8]]))
    assert points.latencies([2], [0, 1, 2]).tolist() == [[10, 5, 0]]


def test_a_refusal_has_its_data_and_names_keywords(frame, command, tmp_path):
    with pytest.raises(tp.Refused) as caught:
        tp.place(frame, max_depth=1)
    refusal = pickle.loads(pickle.dumps(caught.value))
    assert refusal.proven
    sink = frame["id"] == "sink"
    assert refusal.short_by == frame["weight"][~sink].sum() - frame["capacity"][sink].item()
    assert refusal.remedy.startswith("Raise max_depth")
    assert refusal.reason in str(refusal)


def test_bad_input_names_its_place(frame):
    frame.loc[5, "capacity"] = -1
    with pytest.raises(ValueError, match=r'the table, row 5, column 4 \("capacity"\)'):
        tp.place(frame)
    with pytest.raises(tp.InputError, match=r'column=\{"x": "NAME"\}'):
        tp.read(frame.drop(columns="x"))
    with pytest.raises(TypeError, match="did you mean 'max_depth'"):
        tp.place(frame, max_deph=2)
    with pytest.raises(FileNotFoundError):
        tp.read("nowhere.csv")


def test_a_keyword_without_effect_is_warned_of(frame):
    with pytest.warns(tp.TributaryWarning, match="trials has no effect on direct") as caught:
        tp.place(frame, strategy="direct", trials=3)
    assert caught[0].filename == __file__
    with pytest.warns(tp.TributaryWarning, match="km_per_ms has no effect"):
        network = tp.read(frame, km_per_ms=3)
    with pytest.raises(TypeError, match="give capacity to read"):
        tp.place(network, capacity=3)


def test_check_judges_a_tree_in_any_form(frame):
    tree = tp.place(frame, effort="none", max_depth=5)
    links = tree.links.to_pandas()
    parents = dict(zip(links["node"], links["parent"], strict=True))
    for plan in [tree, links, parents, list(parents.items()), tree.to_networkx()]:
        verdict = tp.check(frame, plan)
        assert verdict and verdict.metrics == tree.metrics
    assert tp.check(frame, tree).result.limits["max_depth"] == 5
    too_deep = tp.check(frame, parents, max_depth=1)
    assert not too_deep and too_deep.metrics
    assert tp.check(frame, links[1:]).metrics is None
    with pytest.raises(TypeError, match="directed"):
        tp.check(frame, nx.Graph(list(parents.items())))


def test_a_function_is_a_strategy(frame, tmp_path):
    def star(network, sink):
        return {node: sink for node in network.nodes.to_pandas()["id"] if node != sink}

    comparison = tp.compare(frame, ["wedge", "direct", star], effort="low")
    assert [it["status"] for it in comparison.entries] == [
        "valid",
        "breaks-limits",
        "breaks-limits",
    ]
    assert comparison["star"]["metrics"] == comparison["direct"]["metrics"]
    assert comparison["star"]["seconds"] > 0
    table = comparison.table.to_pandas().set_index("name")
    assert (
        table["delta_ms.mean"]["wedge"] == tp.place(frame, effort="low").metrics["delta_ms"]["mean"]
    )
    page = tp.compare(frame, {"<b>": star})._repr_html_()
    assert "&lt;b&gt;" in page and "<b>" not in page
    comparison.write(tmp_path / "report.html")
    assert "star" in (tmp_path / "report.html").read_text()
    with pytest.raises(tp.InputError, match="two entries are named"):
        tp.compare(frame, [star, star])


def test_a_live_tree_repairs_as_the_command_does(frame, command, tmp_path):
    frame.to_csv(tmp_path / "nodes.csv", index=False)
    tree = tp.place(frame, effort="low")
    tree.write(tmp_path / "tree.json")
    busiest = next(
        it for it in tree.links.to_pandas()["parent"].value_counts().index if it != "sink"
    )
    changes = [
        {"op": "remove-node", "id": busiest},
        {"op": "add-node", "id": "new", "x": 1, "y": 2},
    ]
    (tmp_path / "changes.jsonl").write_text("\n".join(map(json.dumps, changes)))
    summary = command("repair", "nodes.csv", "tree.json", "--changes", "changes.jsonl")
    live = tree.live()
    assert live.apply(changes) == summary["moves"] == tree.repair(changes).moves
    with pytest.raises(tp.InputError, match="change number 2"):
        live.apply([{"op": "remove-node", "id": "new"}, changes[0]])
    after = live.snapshot()
    assert after.metrics == summary["metrics"]
    assert live.parents("new") == [after.nodes.to_pandas().set_index("id")["parent"]["new"]]
    assert tp.check(after.network, after.links)


def test_generate_and_embed_give_what_the_command_writes(command, tmp_path, examples):
    def written(name):
        return pl.read_csv(tmp_path / name).to_pandas()

    command("generate", "--nodes", 50, "--regime", "tight", "--seed", 4, "--out", "nodes.csv")
    nodes = tp.generate(50, regime="tight", seed=4).nodes.to_pandas()
    assert nodes.values.tolist() == written("nodes.csv").values.tolist()
    pings = examples / "pings" / "pings.csv"
    summary = command("embed", pings, "--dimensions", 3, "--out", "at.csv")
    embedding = tp.embed(pd.read_csv(pings), dimensions=3)
    assert embedding.accuracy == summary["accuracy"]
    assert embedding.nodes.to_pandas().values.tolist() == written("at.csv").values.tolist()
    assert embedding._repr_svg_().startswith("<svg")
