import json

import pytest

import tributary_place as tp


@pytest.mark.parametrize("policy", [None, "fault-tolerance", "min-energy"])
def test_a_policy_places_as_on_the_command_line(command, tmp_path, policy):
    command("generate", "--nodes", 40, "--shape", "fog", "--out", "fog.json")
    command("place", "fog.json", "--out", "plan.json", *(["--strategy", policy] if policy else []))
    expected = json.loads((tmp_path / "plan.json").read_text())
    scenario = json.loads((tmp_path / "fog.json").read_text())
    for source in [tp.generate(40, shape="fog"), tmp_path / "fog.json", scenario]:
        plan = tp.place(source, policy=policy)
        assert (plan.operators, plan.metrics) == (expected["operators"], expected["metrics"])
        assert tp.check(source, plan).metrics == plan.metrics


def test_own_queries_pins_and_policies(examples):
    city = tp.read(examples / "air-quality.yaml")
    sql = "SELECT * FROM air WHERE no2 > 20 INTO alerts"
    plan = tp.place(
        city, query=sql, pin={"filter": city.nodes.to_dicts()[0]["id"]}, selectivity=0.1
    )
    assert {it["node"] for it in plan.operators if it["kind"] == "filter"} == {
        city.nodes.to_dicts()[0]["id"]
    }
    assert plan.explain()["operators"]
    own = {"name": "own", "paths": ["fewest-hops"], "assignment": ["non-blocking-near-sink"]}
    comparison = tp.compare(city, ["top-down", own, lambda network, _: plan], query=sql)
    assert [it["name"] for it in comparison.entries] == ["top-down", "own", "<lambda>"]
    assert isinstance(tp.place(city, query=False), tp.Tree)
    with pytest.raises(tp.InputError, match='unknown column "no3"'):
        tp.place(city, query=sql.replace("no2", "no3"))
    with pytest.raises(tp.InputError, match="needs a query"):
        tp.place(city, query=False, policy="top-down")


def test_a_plan_is_repaired_and_stays_as_it_was():
    plan = tp.place(tp.generate(40, shape="fog", regime="even"))
    fog = next(it["node"] for it in plan.operators if it["node"].startswith("fog"))
    after = plan.repair({"op": "remove-node", "id": fog})
    assert after.valid and fog not in {it["node"] for it in after.operators}
    assert (len(plan.network), len(after.network)) == (40, 39)
    assert after.moves["rerouted_count"] > 0
