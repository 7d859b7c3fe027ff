"""Frames and their files, as pandas and pyarrow really make them."""

import math
import uuid

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import tributary_place as tp

NODES = pd.DataFrame(
    {
        "id": ["sink", "a", "b", "c"],
        "x": [0, 1, 2.5, 9],
        "y": [0, 3, 4, 9],
        "capacity": [2, 3, 3, 0],
    }
)


@pytest.fixture(params=["frame", "parquet"])
def read(request, tmp_path):
    def through_parquet(frame):
        frame.to_parquet(tmp_path / "table.parquet")
        return tp.read(tmp_path / "table.parquet")

    return tp.read if request.param == "frame" else through_parquet


def column(network, title):
    return [row[title] for row in network.nodes.to_dicts()]


def test_titles_that_only_count_the_columns_are_no_row(read):
    assert len(read(pd.DataFrame(np.arange(12.5, 24).reshape(4, 3)))) == 4
    assert column(read(pd.DataFrame([["sink", 0, 0], ["a", 1, 2.5]])), "id") == ["sink", "a"]


def test_a_list_of_tuples_is_a_table():
    assert column(tp.read([("sink", 0, 0), ("a", 1, 2.5)]), "id") == ["sink", "a"]


def test_a_duration_keeps_its_unit(read):
    rtt = pd.to_timedelta([1.5, 20, 21], unit="ms")
    pairs = pd.DataFrame({"from": ["a", "b", "a"], "to": ["b", "c", "c"], "rtt": rtt})
    plain = tp.read(pairs.assign(rtt=[1.5, 20, 21]))
    assert read(pairs).latencies(["a"], ["b"]) == plain.latencies(["a"], ["b"])


def test_ids_outlast_sorting_and_a_range(read):
    by_capacity = NODES.rename(columns={"id": "device_id"}).sort_values("capacity")
    assert column(read(by_capacity), "id") == ["c", "sink", "a", "b"]
    numbered = NODES.drop(columns="id").set_axis(pd.RangeIndex(100, 104, name="id"))
    assert [int(it) for it in column(read(numbered), "id")] == [100, 101, 102, 103]


def test_a_version_stays_text_and_a_missing_capacity_is_told(read):
    network = read(NODES.assign(fw=["1.10", "1.1", "2.0", "2"], capacity=[2, None, 3, 0]))
    assert column(network, "fw") == ["1.10", "1.1", "2.0", "2"]
    assert any("1 of 4 nodes: took it as unlimited" in note for note in network.notes)


def test_uuids_in_parquet_are_spelt_as_usual(tmp_path):
    ids = [uuid.UUID(int=255 << 64), uuid.UUID(int=7)]
    table = pa.table(
        {"id": pa.array([it.bytes for it in ids], pa.uuid()), "x": [0, 1], "y": [0, 1]}
    )
    pyarrow.parquet.write_table(table, tmp_path / "ids.parquet")
    assert column(tp.read(tmp_path / "ids.parquet"), "id") == [str(it) for it in ids]


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    tiers = ["cloud", "fog", "fog", "fog"]
    NODES.assign(tier=tiers).set_index(["tier", "id"]).to_excel(tmp_path / "fleet.xlsx")
    assert column(tp.read(tmp_path / "fleet.xlsx"), "tier") == tiers


def test_there_is_no_latency_without_a_link():
    graph = nx.DiGraph([("a", "sink")], node_default={"capacity": 7})
    graph.add_edge("b", "sink", weight=math.inf)
    graph.add_edge("b", "a", weight=70)
    network = tp.read(graph)
    assert network.latencies(["b"], ["a", "sink"]).tolist() == [[70, math.inf]]
    assert column(network, "capacity") == [7, 7, 7]


def test_an_id_with_a_leading_zero_is_not_another_nodes_number():
    tree = tp.place(NODES.assign(id=[0, 1, 2, 7]), sink=0)
    joined = tree.repair(pd.DataFrame([{"op": "add-node", "id": "007", "x": 1, "y": 1}]))
    assert len({row["id"] for row in joined.nodes.to_dicts()}) == 5
