//! The examples at the end of each command's help.

use clap::Command;

/// What an example does, and its words after `tributary`. The first words say whose it is.
const EXAMPLES: &[(&str, &str)] = &[
    (
        "A table with skewed capacities and weights",
        "generate --nodes 1000 --regime heavy --out nodes.csv",
    ),
    (
        "A scenario with links, a stream and a query",
        "generate --shape fog --nodes 40 --out fog.yaml",
    ),
    ("An aggregation tree, and its picture", "place nodes.csv --out tree.json --out tree.svg"),
    ("A tree from ping results alone", "place pings.csv --sink oslo --capacity 8 --out tree.csv"),
    (
        "A scenario's queries, with reasons",
        "place fog.yaml --strategy low-latency --explain --out plan.json",
    ),
    ("Another query", r#"place fog.yaml --query "SELECT * FROM readings" --out plan.svg"#),
    ("This week's nodes, with last week's tree", "place nodes.csv --from tree.json --out new.json"),
    ("A plan, by the limits that it was made with", "check fog.yaml plan.json"),
    ("A tree from another program", "check nodes.csv tree.csv --max-depth 4 --json"),
    ("Every policy, with a page of pictures", "compare fog.yaml --report report.html"),
    (
        "Your own tree beside two strategies",
        "compare nodes.csv --strategies wedge,nemo-sgd --plan mine=tree.csv",
    ),
    ("All rules and policies", "policies"),
    ("A start for a policy of your own", "policies low-latency > mine.yaml"),
    ("A node table from ping results", "embed pings.csv --out nodes.csv"),
    (
        "Add the new nodes, and move no other",
        "embed new-pings.csv --into nodes.csv --out more-nodes.csv",
    ),
    ("Mend a tree", "repair nodes.csv tree.json --changes changes.jsonl --out new.json"),
    (
        "Refuse if more than two operators must move",
        "repair fog.yaml plan.json --changes changes.jsonl --max-moves 2 --out new.json",
    ),
    (
        "A tree of Prometheus servers",
        "export nodes.csv tree.json --to prometheus --set metrics=node_load1 --out servers",
    ),
    ("Manifests for a cluster", "export fog.yaml plan.json --to kubernetes --out manifests"),
    (
        "From a template of your own",
        "export nodes.csv tree.json --template hosts.yml.jinja --out inventory",
    ),
    ("On loopback, with a catalog in ./tributary-data", "serve fog.yaml"),
    (
        "For other hosts too, behind a proxy that speaks TLS",
        "serve fog.yaml --listen 0.0.0.0:7470 --token-file token --allow-host example.org",
    ),
    ("As one of several, of which one leads", "serve --catalog postgresql://tributary@db/fleet"),
    ("Half a minute, with the links' latencies", "run fog.yaml --for 30 --emulate-latency"),
    (
        "Until the sources end, under another policy",
        "run nebulastream.yaml --strategy fault-tolerance",
    ),
    (
        "The node `sink` of a coordinator on this machine",
        "worker --coordinator 127.0.0.1:7470 --id sink",
    ),
    (
        "A node that the topology lacks",
        "worker --coordinator 127.0.0.1:7470 --id spare --slots 4 --link-to sink=5",
    ),
    (
        "What a commit would change",
        "apply fleet.yaml --coordinator 127.0.0.1:7470 --prune --dry-run",
    ),
    (
        "With two standbys",
        "apply fleet.yaml --coordinator a:7470 --coordinator b:7470 --coordinator c:7470",
    ),
    ("All queries, the stuck ones first", "status --coordinator 127.0.0.1:7470"),
    ("Why one is stuck", "status hot-rooms --coordinator 127.0.0.1:7470"),
    ("For a minute", "tail hot-rooms --coordinator 127.0.0.1:7470 --for 60"),
    ("By its name", "stop hot-rooms --coordinator 127.0.0.1:7470"),
    ("The catalog in ./tributary-data", "backup --out monday.sqlite"),
    ("Go back to a backup", "restore monday.sqlite --replace"),
    ("Move to PostgreSQL", "restore tributary-data --catalog postgresql://tributary@db/fleet"),
    ("A schema for a file", "infer uplinks.ndjson.gz"),
    (
        "For what a broker publishes within a minute",
        "infer mqtt://broker.local/zigbee2mqtt/+ --for 60",
    ),
    ("On the usual port", "demo"),
    ("On any free port", "demo --listen 127.0.0.1:0"),
    ("Changes to a smaller fleet", "bench coordinator changes --nodes 100000 --queries 100"),
    ("A thousand simulated workers", "bench coordinator workers --workers 1000 --heartbeat 2"),
    ("The GPU at two sizes", "bench devices --sizes 5000,2000000 --regime heavy"),
    ("The policies on a smaller fog", "bench governor --nodes 100000 --queries 100"),
    ("The paper's figure 4", "bench paper --only scaling --out paper"),
    ("Repairs under tight capacities", "bench repair --nodes 100000 --regime tight"),
    #[cfg(feature = "runtime")]
    ("A worker's throughput", "bench runtime throughput --rows 20000000"),
    #[cfg(feature = "runtime")]
    ("Workers' memory over a minute", "bench runtime memory --for 60"),
    #[cfg(feature = "runtime")]
    ("Measured beside predicted latency", "bench runtime latency --for 15"),
    #[cfg(feature = "runtime")]
    ("The pause after a worker's death", "bench runtime recovery --json"),
    #[cfg(feature = "runtime")]
    ("What a hop costs", "bench runtime hop"),
    #[cfg(feature = "runtime")]
    ("What shared queries cost the workers", "bench runtime sharing"),
    ("Bash", "completions bash > ~/.local/share/bash-completion/completions/tributary"),
    ("Zsh, with ~/.zfunc in its fpath", "completions zsh > ~/.zfunc/_tributary"),
    ("Fish", "completions fish > ~/.config/fish/completions/tributary.fish"),
];

/// Gives every subcommand its examples, and those of the commands below it.
pub(crate) fn add_to(program: Command) -> Command {
    program.mut_subcommands(|command| add_below("", command))
}

fn add_below(parents: &str, command: Command) -> Command {
    let path = format!("{parents}{} ", command.get_name());
    let own = EXAMPLES.iter().filter(|(_, words)| format!("{words} ").starts_with(&path));
    let text: String =
        own.map(|(what, words)| format!("\n  # {what}\n  tributary {words}")).collect();
    command.after_help(format!("Examples:{text}")).mut_subcommands(|below| add_below(&path, below))
}

#[cfg(all(test, feature = "runtime"))]
mod tests {
    use super::*;

    /// As a shell would split it, up to a redirection.
    fn words(line: &str) -> Vec<&str> {
        let line = line.split(" > ").next().unwrap();
        let parts = line.split('"').enumerate();
        parts
            .flat_map(
                |(i, part)| if i % 2 == 1 { vec![part] } else { part.split_whitespace().collect() },
            )
            .collect()
    }

    fn check(command: &Command) {
        // The help as it is printed, so that an example which is wrapped fails.
        let help = command.clone().term_width(100).render_help().to_string();
        let examples: Vec<_> =
            help.lines().filter(|line| line.starts_with("  tributary ")).collect();
        assert!(!examples.is_empty(), "{} has no example", command.get_name());
        for example in examples {
            assert!(
                command.get_after_help().unwrap().to_string().lines().any(|it| it == example),
                "{example}: wrapped"
            );
            if let Err(error) = crate::program().try_get_matches_from(words(example)) {
                panic!("{example}: {error}");
            }
        }
        command.get_subcommands().for_each(check);
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        check(&crate::program());
    }
}
