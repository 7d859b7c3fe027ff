//! A coordinator on a shared catalog, which leads or stands by.

use std::sync::Arc;

use crate::catalog::SharedCatalog;
use crate::error::Result;
use crate::service::{Coordinator, Settings};

type Preparation = Box<dyn FnMut(Coordinator) -> Result<Coordinator> + Send>;

/// One of the processes that share a catalog.
pub struct Candidate {
    settings: Settings,
    catalog: SharedCatalog,
    prepare: Preparation,
    /// What kept it from the catalog at its last try. It is logged once.
    trouble: Option<String>,
}

impl Candidate {
    /// `prepare` gets the coordinator each time that it has taken the lead, before it answers.
    pub fn new(
        settings: Settings,
        catalog: SharedCatalog,
        prepare: impl FnMut(Coordinator) -> Result<Coordinator> + Send + 'static,
    ) -> Self {
        Self { settings, catalog, prepare: Box::new(prepare), trouble: None }
    }

    /// One that leads if it can, and else one that stands by.
    pub fn first(&mut self) -> Result<Coordinator> {
        match self.try_to_lead(false) {
            Err(problem) if !problem.may_pass() => Err(problem),
            outcome => {
                self.noting(outcome).map_or_else(|| Coordinator::standby(&self.settings), Ok)
            }
        }
    }

    /// The coordinator that takes the place of one that does not lead, if any is due. No error ends the process by now.
    pub(crate) fn successor(&mut self, former: &Coordinator) -> Option<Arc<Coordinator>> {
        if former.fence() > 0 {
            tracing::warn!("this coordinator has lost the lead, and stands by");
            return Coordinator::standby(&self.settings).ok().map(Arc::new);
        }
        let outcome = self.try_to_lead(true);
        self.noting(outcome).map(Arc::new)
    }

    fn try_to_lead(&mut self, takes_over: bool) -> Result<Option<Coordinator>> {
        let Some(mut leader) = Coordinator::try_to_lead(&self.settings, &mut self.catalog)? else {
            return Ok(None);
        };
        leader.has_taken_over = takes_over;
        (self.prepare)(leader).map(Some)
    }

    fn noting(&mut self, outcome: Result<Option<Coordinator>>) -> Option<Coordinator> {
        let trouble = outcome.as_ref().err().map(ToString::to_string);
        if let Some(cause) = trouble.as_ref().filter(|_| trouble != self.trouble) {
            tracing::warn!(cause, "this coordinator cannot take the lead, and tries again");
        }
        self.trouble = trouble;
        outcome
            .ok()
            .flatten()
            .inspect(|it| tracing::info!(fence = it.fence(), "this coordinator leads"))
    }
}
