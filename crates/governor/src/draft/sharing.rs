//! Equal sub-queries of different jobs run once.

use std::rc::Rc;

use foldhash::HashMap;
use tributary_model::query::Operation;
use tributary_model::{Job, OperatorKind};

/// An instance that another job can read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instance {
    pub(crate) operator: u32,
    pub(crate) node: u32,
    pub(crate) rate: f64,
}

/// The instances that a placed job runs for one of its steps, which later jobs may read.
pub(crate) struct SharedOutput {
    pub(crate) job: usize,
    pub(crate) step: usize,
    pub(crate) instances: Vec<Instance>,
    /// The node to which the job brings all the step's rows, and the operators that they come from there.
    pub(crate) delivery: Option<(u32, Vec<u32>)>,
}

/// Another job's output that can stand in for a step of this job.
#[derive(Clone)]
pub(crate) struct Offer {
    pub(crate) step: usize,
    pub(crate) output: Rc<SharedOutput>,
}

impl Offer {
    pub(crate) fn instances(&self) -> &[Instance] {
        &self.output.instances
    }

    pub(crate) fn is_delivered_to(&self, node: u32) -> bool {
        self.output.delivery.as_ref().is_some_and(|delivery| delivery.0 == node)
    }
}

/// Sorts the steps of the jobs that share into classes of equal ones.
pub(crate) struct Sharing<'a> {
    jobs: &'a [Job],
    /// By job and step. Empty for a job that does not share.
    class_of: Vec<Vec<usize>>,
    classes: Vec<Class>,
}

struct Class {
    first: (usize, usize),
    last_job: usize,
    /// The columns that any member needs. Loads are reserved with those, in case all come to share.
    needed: Vec<bool>,
    output: Option<Rc<SharedOutput>>,
}

impl<'a> Sharing<'a> {
    pub(crate) fn new(jobs: &'a [Job], shares: impl Fn(usize) -> bool) -> Self {
        let mut sharing =
            Self { jobs, class_of: vec![Vec::new(); jobs.len()], classes: Vec::new() };
        let mut alike: HashMap<(OperatorKind, Vec<usize>), Vec<usize>> = HashMap::default();
        for (number, job) in jobs.iter().enumerate().filter(|(number, _)| shares(*number)) {
            for (at, step) in job.query.steps.iter().enumerate() {
                let inputs =
                    step.inputs.iter().map(|&input| sharing.class_of[number][input]).collect();
                let alike = alike.entry((step.operation.kind(), inputs)).or_default();
                let is_equal = |&class: &usize| {
                    let (other, other_step) = sharing.classes[class].first;
                    jobs[other].query.steps[other_step].operation == step.operation
                        && jobs[other].pins[other_step] == job.pins[at]
                };
                let class = alike.iter().copied().find(is_equal).unwrap_or(sharing.classes.len());
                if class == sharing.classes.len() {
                    let (first, needed) = ((number, at), step.needed.clone());
                    sharing.classes.push(Class { first, last_job: number, needed, output: None });
                    alike.push(class);
                }
                let members = &mut sharing.classes[class];
                members.last_job = number;
                members.needed.iter_mut().zip(&step.needed).for_each(|(any, own)| *any |= own);
                sharing.class_of[number].push(class);
            }
        }
        sharing
    }

    /// A step's class, if another job has a step in it.
    fn class(&self, job: usize, step: usize) -> Option<&Class> {
        let class = &self.classes[*self.class_of[job].get(step)?];
        (class.first.0 != class.last_job).then_some(class)
    }

    pub(crate) fn row_bytes(&self, job: usize) -> Vec<f64> {
        let steps = self.jobs[job].query.steps.iter().enumerate();
        let needed = |at: usize| {
            self.class(job, at).map_or(&self.jobs[job].query.steps[at].needed, |it| &it.needed)
        };
        steps.map(|(at, step)| step.bytes_of(|column| needed(at)[column])).collect()
    }

    /// Whether a later job could use what this one has for a step.
    pub(crate) fn wants(&self, job: usize, step: usize) -> bool {
        self.class(job, step).is_some_and(|class| class.output.is_none())
    }

    pub(crate) fn store(&mut self, output: SharedOutput) {
        let class = self.class_of[output.job][output.step];
        self.classes[class].output.get_or_insert(Rc::new(output));
    }

    /// The largest sub-queries of a job that run already.
    pub(crate) fn offers(&self, job: usize, may_share: impl Fn(usize) -> bool) -> Vec<Offer> {
        let steps = &self.jobs[job].query.steps;
        let (mut offers, mut streams) = (Vec::new(), Vec::new());
        let mut due = steps[steps.len() - 1].inputs.clone();
        while let Some(step) = due.pop() {
            // An operator serves a job once, so a stream that the job reads twice is shared once.
            let read = self.streams_below(job, step);
            let output = self.class(job, step).and_then(|class| class.output.clone());
            let is_unread = !read.iter().any(|stream| streams.contains(stream));
            match output.filter(|_| may_share(step) && is_unread) {
                Some(output) => {
                    offers.push(Offer { step, output });
                    streams.extend(read);
                }
                None => due.extend(&steps[step].inputs),
            }
        }
        offers
    }

    fn streams_below(&self, job: usize, step: usize) -> Vec<usize> {
        let step = &self.jobs[job].query.steps[step];
        match step.operation {
            Operation::Source(stream) => vec![stream],
            _ => step.inputs.iter().flat_map(|&input| self.streams_below(job, input)).collect(),
        }
    }
}
