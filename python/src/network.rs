//! A network, and the three ways to one: read, generated, and embedded.

use std::path::{Path, PathBuf};

use pyo3::{Python, pyclass, pyfunction, pymethods};
use pyo3_arrow::PyTable;
use serde_json::json;
use tributary_engine::{Problem, Workload, embed_on, read_frame, read_scenario};
use tributary_formats::{
    Contents, Frame, Matrix, QuerySpec, ScenarioFile, ScenarioText, Series, SideFiles,
    TableOptions, idle_for_matrix, network_frames, write_graphml, write_node_table,
};
use tributary_model::{Columns, Ids, Link, Message, Setting, Tiers, Topology};
use tributary_network::coordinates::EmbedOptions;
use tributary_network::{Generator, Shape, fog_scenario};
use tributary_text::Syntax;

use crate::arrow::{to_frame, to_table};
use crate::failure::Outcome;
use crate::keywords::{Keywords, build};
use crate::problem::Stored;
use crate::source::{Source, read_file};
use crate::work::interruptibly;

/// A scenario without any query chosen.
#[pyclass(frozen, module = "tributary_place._native")]
pub(crate) struct Network(pub(crate) Problem);

impl From<ScenarioFile> for Network {
    fn from(file: ScenarioFile) -> Self {
        Self(Workload::new(file).into())
    }
}

#[pymethods]
impl Network {
    #[getter]
    fn node_count(&self) -> usize {
        self.0.workload.topology().node_count()
    }

    #[getter]
    fn first_id(&self) -> &str {
        Columns::of(self.0.workload.topology()).ids.get(0)
    }

    /// Whether its scenario brings queries.
    #[getter]
    fn has_queries(&self) -> bool {
        !Contents::of(self.0.workload.file()).queries.is_empty()
    }

    #[getter]
    fn link_count(&self) -> Option<usize> {
        self.0.workload.topology().links().map(|links| links.len())
    }

    /// What the reader assumed, and what it warns of.
    fn remarks(&self) -> [Vec<String>; 2] {
        // Weights mean nothing to a query.
        let has_streams = !self.0.scenario().streams.is_empty();
        let is_told = |it: &&Message| !(has_streams && it.names(Setting::Weight));
        let remarks = Contents::of(self.0.workload.file()).notes_and_warnings();
        remarks.map(|all| all.iter().filter(is_told).map(Message::to_string).collect())
    }

    fn sink(&self, name: Option<&str>) -> Outcome<Option<String>> {
        let sink = self.0.tree_to(name)?.sink;
        Ok(sink.map(|node| self.0.workload.topology().id(node).to_owned()))
    }

    fn nodes(&self, py: Python) -> Outcome<PyTable> {
        let problem = self.0.clone();
        interruptibly(py, move || to_table(node_frame(&problem)?))
    }

    fn links(&self, py: Python) -> Outcome<PyTable> {
        let problem = self.0.clone();
        interruptibly(py, move || {
            let topology = problem.workload.topology();
            to_table(Frame::written_by(|out| tributary_formats::write_link_table(out, topology))?)
        })
    }

    /// From each sender to each receiver, row after row, as the bytes of floats.
    fn latencies(
        &self,
        py: Python,
        senders: Option<Vec<String>>,
        receivers: Option<Vec<String>>,
    ) -> Outcome<Vec<u8>> {
        /// 800 MB.
        const MOST_PAIRS: usize = 100_000_000;
        let problem = self.0.clone();
        interruptibly(py, move || {
            let topology = problem.workload.topology();
            let lookup = Columns::of(topology).ids.lookup();
            let find =
                |id: &String| lookup.find(id).ok_or_else(|| format!("there is no node {id:?}"));
            let nodes = |ids: Option<Vec<String>>| match ids {
                Some(ids) => ids.iter().map(find).collect(),
                None => Ok::<Vec<_>, _>(topology.nodes().collect()),
            };
            let (senders, receivers) = (nodes(senders)?, nodes(receivers)?);
            if senders.len().saturating_mul(receivers.len()) > MOST_PAIRS {
                return Err(
                    "at most 100 million latencies are given at once; name the nodes".into()
                );
            }
            let mut bytes = Vec::with_capacity(8 * senders.len() * receivers.len());
            for &from in &senders {
                let hop = |to: &tributary_model::NodeId| match Columns::of(topology)
                    .space
                    .link(from.index(), to.index())
                {
                    _ if from == *to => 0.0,
                    Link::Known(ms) | Link::Estimated(ms) | Link::Distrusted(ms) => ms,
                    Link::Unusable => f64::INFINITY,
                };
                bytes.extend(receivers.iter().flat_map(|to| hop(to).to_ne_bytes()));
            }
            Ok(bytes)
        })
    }

    fn picture(&self) -> Option<String> {
        tributary_render::node_map(self.0.workload.topology())
    }

    /// The file with this extension.
    fn file(&self, py: Python, extension: String) -> Outcome<Vec<u8>> {
        let problem = self.0.clone();
        interruptibly(py, move || {
            let (scenario, mut out) = (problem.scenario(), Vec::new());
            let space = &Columns::of(&scenario.topology).space;
            match (&*extension, Syntax::from_extension(&extension)) {
                _ if space.measured.is_some() => {
                    return Err("no network's file holds measured latencies".into());
                }
                (_, Some(syntax)) => {
                    ScenarioText::derived(scenario, Contents::of(problem.workload.file()))
                        .write(syntax, &mut out)?;
                }
                ("graphml", _) => {
                    write_graphml(&mut out, &node_frame(&problem)?, &network_frames(scenario)?[1])?
                }
                _ => return Err(
                    "a network is written as .yaml, .json or .graphml; its tables write themselves"
                        .into(),
                ),
            }
            Ok(out)
        })
    }
}

/// The node table, with the input's columns of text.
fn node_frame(problem: &Problem) -> Outcome<Frame> {
    let (scenario, topology) = (problem.scenario(), problem.workload.topology());
    let mut frame = Frame::written_by(|out| write_node_table(out, topology, &scenario.tiers))?;
    for label in &Columns::of(topology).labels.0 {
        if frame.columns.iter().all(|it| it.0 != label.title) {
            let mut texts = Ids::default();
            topology.nodes().for_each(|node| texts.push(label.cells().text(node.index())));
            frame.columns.push((label.title.clone(), Series::typed(&label.title, texts)));
        }
    }
    Ok(frame)
}

fn matrix(source: Source, options: &TableOptions) -> Outcome<Matrix> {
    let (name, bytes) = source.load(options)?;
    Ok(Matrix::parse(&name, bytes, options)?)
}

/// What the keywords leave open is taken from the `stored` plan.
#[pyfunction]
pub(crate) fn read(
    py: Python,
    source: Source,
    rtt: Vec<Source>,
    links: Option<Source>,
    streams: Option<Source>,
    keywords: &str,
    stored: Option<&Stored>,
) -> Outcome<Network> {
    let given = Keywords::new(keywords)?.reading()?;
    let options =
        stored.and_then(|it| it.0.options()).into_iter().fold(given, |given, it| it.reading(given));
    interruptibly(py, move || {
        let mut side = SideFiles::new();
        if let Source::File(path) = &source {
            let folder: PathBuf = path.parent().unwrap_or(Path::new("")).into();
            side = side
                .loader(move |table| read_file(&folder.join(table)).map_err(|it| it.to_string()));
        }
        if let Some((name, bytes)) = links.map(|it| it.load(&options)).transpose()? {
            side = side.links(&name, bytes);
        }
        if let Some((name, bytes)) = streams.map(|it| it.load(&options)).transpose()? {
            side = side.streams(&name, bytes);
        }
        if !rtt.is_empty() {
            let slices = rtt.into_iter().map(|it| matrix(it, &options)).collect::<Outcome<_>>()?;
            side = side.rtt(Matrix::of_history(slices)?);
        }
        Ok(Network::from(match source {
            Source::Table(name, table) => read_frame(&name, &to_frame(table)?, side, &options)?,
            other => {
                let (name, bytes) = other.load(&options)?;
                read_scenario(&name, bytes, side, &options)?
            }
        }))
    })
}

/// It is read from what the command would write, so that both place alike.
#[pyfunction]
pub(crate) fn generate(py: Python, keywords: &str) -> Outcome<Network> {
    let keywords = Keywords::new(keywords)?;
    let generator = build!(keywords, Generator::new(keywords.get("nodes")?.unwrap_or(0));
        parsed "regime" => Generator::regime,
        parsed "shape" => Generator::shape,
        get "capacity_sigma" => Generator::capacity_sigma,
        get "seed" => Generator::seed,
    );
    let is_fog = keywords.parsed("shape")? == Some(Shape::Fog);
    interruptibly(py, move || {
        if !is_fog {
            return of_nodes("the generated nodes", &generator.build()?);
        }
        let ((scenario, sql), mut text) = (fog_scenario(&generator)?, Vec::new());
        let queries = [QuerySpec { sql: sql.to_owned(), ..QuerySpec::default() }];
        ScenarioText::new(&scenario, &queries).write(Syntax::Json, &mut text)?;
        Ok(read_scenario("the generated fog", text, SideFiles::new(), &TableOptions::new())?.into())
    })
}

fn of_nodes(name: &str, topology: &Topology) -> Outcome<Network> {
    let mut table = Vec::new();
    write_node_table(&mut table, topology, &Tiers::default())?;
    let options = TableOptions::new().read_as(tributary_formats::ReadAs::Nodes);
    Ok(read_scenario(name, table, SideFiles::new(), &options)?.into())
}

/// The nodes as a network to draw, their positions, and the summary.
#[pyfunction]
pub(crate) fn embed(
    py: Python,
    source: Source,
    keywords: &str,
) -> Outcome<(Network, PyTable, String)> {
    let keywords = Keywords::new(keywords)?;
    let (reading, device) = (keywords.reading()?, keywords.parsed("device")?.unwrap_or_default());
    let options = build!(keywords, EmbedOptions::new();
        get "neighbours" => EmbedOptions::neighbours,
        get "dimensions" => EmbedOptions::dimensions,
        get "seed" => EmbedOptions::seed,
    );
    interruptibly(py, move || {
        let matrix = matrix(source, &reading)?;
        let embedding = embed_on(device, matrix.measurements(), &options)?;
        let idle = idle_for_matrix(&matrix, &reading).into_iter().map(|it| it.to_string());
        let bad: Vec<&str> =
            embedding.bad_nodes().iter().map(|&it| embedding.topology().id(it)).collect();
        let summary = json!({
            "accuracy": embedding.accuracy(), "bad_nodes": bad, "device": embedding.device(), "notes": matrix.notes(),
            "warnings": embedding.warnings().iter().cloned().chain(idle).collect::<Vec<_>>(),
        });
        let positions = to_table(Frame::written_by(|out| embedding.write(out))?)?;
        Ok((of_nodes("the embedding", embedding.topology())?, positions, summary.to_string()))
    })
}
