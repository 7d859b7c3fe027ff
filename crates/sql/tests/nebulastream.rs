//! NebulaStream's own test queries.

use serde_json::Value as Json;
use tributary_model::Stream;
use tributary_model::query::{Column, DataType};
use tributary_sql::{Estimates, parse};

fn list<'a>(json: &'a Json, key: &str) -> impl Iterator<Item = &'a Json> {
    json[key].as_array().unwrap().iter()
}

fn stream(json: &Json) -> Stream {
    let column = |json: &Json| Column {
        name: json["name"].as_str().unwrap().to_owned(),
        data_type: DataType::from_name(json["type"].as_str().unwrap()).unwrap(),
        nullable: json["nullable"].as_bool().unwrap(),
        distinct: None,
    };
    let name = json["name"].as_str().unwrap().to_owned();
    Stream { name, schema: list(json, "schema").map(column).collect(), sources: Vec::new() }
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn the_system_tests_parse() {
    let data = std::env::var("TRIBUTARY_DATA").expect("TRIBUTARY_DATA names the data folder");
    let cases = std::fs::read_to_string(format!("{data}/nebulastream/sql-cases.jsonl")).unwrap();
    for line in cases.lines() {
        let case: Json = serde_json::from_str(line).unwrap();
        let streams: Vec<Stream> = list(&case, "streams").map(stream).collect();
        let query = parse(case["query"].as_str().unwrap(), &streams, &Estimates::new());
        let query = query.unwrap_or_else(|error| panic!("{}: {error}", case["name"]));
        assert_eq!(query.into.as_deref(), case["sink"].as_str());
    }
}
