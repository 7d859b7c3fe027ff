"""networkx writes random graphs, and finds the routes that must come out."""

import json
import random

import networkx as nx
import pytest

import tributary_place as tp


def as_json(convert, **options):
    return lambda graph, path: path.write_text(json.dumps(convert(graph, **options)))


WRITERS = {
    "in memory": None,
    "graphml": nx.write_graphml_xml,
    "graphml.gz": nx.write_graphml_xml,
    "gml": lambda graph, path: nx.write_gml(graph, path),
    "gexf": nx.write_gexf,
    "edges.json": as_json(nx.node_link_data, edges="edges"),
    "links.json": as_json(nx.node_link_data, edges="links"),
    "adjacency.json": as_json(nx.adjacency_data),
    "cytoscape.json": as_json(nx.cytoscape_data),
}


def random_graph(kind, draw):
    size, attribute = draw.randint(2, 14), draw.choice(["weight", "latency", "delay_ms"])
    names = draw.choice([lambda n: n * 7 % 15, "n{}".format, 'Zü "{}" <&>'.format])
    graph = kind()
    graph.add_nodes_from(map(names, draw.sample(range(size), size)))
    # Each node has a way to the first.
    pairs = [(node, draw.randrange(node)) for node in range(1, size)]
    pairs += [(draw.randrange(size), draw.randrange(size)) for _ in range(2 * size)]
    for sender, receiver in pairs:
        figure = draw.choice([draw.randint(0, 90), draw.uniform(0, 90), 1e-5])
        is_bare = attribute == "weight" and draw.random() < 0.1
        graph.add_edge(names(sender), names(receiver), **({} if is_bare else {attribute: figure}))
    return graph, names(0), attribute


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("name", WRITERS)
def test_routes_are_those_that_networkx_finds(kind, name, tmp_path):
    for seed in range(25):
        graph, sink, attribute = random_graph(kind, random.Random(seed))
        source = tmp_path / f"graph.{name}" if WRITERS[name] else graph
        if WRITERS[name]:
            WRITERS[name](graph, source)
        lengths = nx.shortest_path_length(graph, target=sink, weight=attribute)
        tree = tp.place(source, sink=sink, effort="none")
        found = {str(it["id"]): it["latency_ms"] for it in tree.nodes.to_dicts()}
        assert found == pytest.approx({str(node): ms for node, ms in lengths.items()}), seed


def test_networkx_reads_the_graphml_that_is_written(tmp_path):
    nodes = {"id": ["sink", 'a "<&>\n', "b"], "x": [0, 3, 6], "y": [0, 4, 8], "capacity": [1, 5, 0]}
    tp.place(nodes).write(tmp_path / "tree.graphml")
    graph = nx.read_graphml(tmp_path / "tree.graphml")
    assert nx.shortest_path_length(graph, "b", "sink", weight="latency_ms") == 10
    assert graph.nodes['a "<&>\n']["role"] == "aggregator"


def test_positions_tuples_and_a_chosen_attribute():
    grid = nx.grid_2d_graph(3, 3)
    nx.set_node_attributes(grid, {node: (2.0 * node[0], 2.0 * node[1]) for node in grid}, "pos")
    nx.set_edge_attributes(grid, 5, "PR")
    tree = tp.place(grid, sink=(0, 0))
    assert tree.metrics["latency_ms"]["max"] == 8
    assert any('one of "PR"' in note for note in tree.notes)
    assert tp.place(grid, sink=(0, 0), column={"latency": "PR"}).metrics["latency_ms"]["max"] == 20
