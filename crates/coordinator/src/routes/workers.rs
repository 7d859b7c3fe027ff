//! The workers' reports, and what the API shows of them.

use axum::Json;
use axum::extract::Request;
use axum::response::Response;
use serde::Deserialize;
use tributary_model::wording::count;
use tributary_protocol::{HEARTBEAT, Orders, Registration, Report, Standing, VERSION};

use super::App;
use super::extract::{self, Id};
use crate::control::{ExecutionDetail, Ticket};
use crate::error::{Result, bad_input, internal};
use crate::state::Measurements;
use crate::views::{Changed, Workers};

const MAX_REPORT_MIB: usize = 16;

/// All that reports of every version have in common.
#[derive(Deserialize)]
struct Envelope {
    protocol: u32,
}

/// A report that is being held. If it is dropped before the answer, its connection has closed.
struct Held<'a> {
    app: &'a App,
    ticket: Ticket,
    is_answered: bool,
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        if !self.is_answered {
            self.app.coordinator.control().hang_up(&self.ticket);
        }
    }
}

/// Takes a worker's report, and answers as soon as there is news for it.
pub(super) async fn report(app: App, request: Request) -> Result<Json<Orders>> {
    let report = parse(&extract::bytes(request, MAX_REPORT_MIB).await?)?;
    let (seen, is_leaving) = (report.seen, report.is_leaving);
    let is_known = app.coordinator.control().roster.knows(&report.worker)?;
    if !is_known {
        admit(&app, report.worker.clone()).await?;
    }
    let ticket = app.coordinator.control().hear(report)?;
    let (mut held, mut stopping) =
        (Held { app: &app, ticket, is_answered: false }, app.stopping.clone());
    let mailbox = &mut held.ticket.mailbox;
    let has_news = mailbox.borrow_and_update().as_ref().is_some_and(|it| it.version != seen);
    if !has_news && !is_leaving {
        tokio::select! {
            _ = tokio::time::timeout(HEARTBEAT, mailbox.changed()) => {}
            _ = stopping.changed() => {}
        }
    }
    let mail = mailbox.borrow().clone();
    let orders = match mail {
        Some(orders) if orders.version != seen => Orders::clone(&orders),
        // Its first orders are not stored yet, and no version is 0.
        None if seen == 0 => {
            Orders { version: 1, standing: Some(Standing::default()), leads: vec![] }
        }
        _ => Orders { version: seen, ..Orders::default() },
    };
    held.is_answered = true;
    let leads = app.coordinator.control().leads(&held.ticket);
    Ok(Json(Orders { leads, ..orders }))
}

fn parse(bytes: &[u8]) -> Result<Report> {
    let report = extract::object::<Report>(bytes);
    let protocol = match &report {
        Ok(report) => report.protocol,
        Err(_) => extract::object::<Envelope>(bytes)?.protocol,
    };
    if protocol != VERSION {
        return Err(bad_input(format!(
            "the worker speaks version {protocol} of the protocol, and this coordinator {VERSION}; run the same release of Tributary on both"
        )));
    }
    report
}

/// It passes no gate, since all workers may come at once, and connections bound their number.
async fn admit(app: &App, worker: Registration) -> Result<()> {
    let live = app.coordinator.control().roster.0.values().filter(|it| it.is_live()).count();
    if live >= app.most_workers {
        return Err(bad_input(format!(
            "this coordinator takes {} workers; start it with a higher limit on open files",
            count(app.most_workers)
        )));
    }
    let coordinator = app.coordinator.clone();
    tokio::task::spawn_blocking(move || coordinator.ensure_node(&worker)).await.map_err(internal)?
}

/// Every node that has or had a worker, with what it measures beside what the plans predict.
#[utoipa::path(get, path = "/workers", responses((status = OK, description = "All of them.", body = Workers)))]
pub(super) async fn list_workers(app: App) -> Result<Response> {
    app.read(|it| Ok(Workers::of(&mut it.control(), &it.state()))).await
}

/// What the workers make of a query: its latest results, and its figures beside the plan's.
#[utoipa::path(get, path = "/queries/{id}/execution", params(("id" = u64, Path)),
    responses((status = OK, description = "How it stands.", body = ExecutionDetail)),
)]
pub(super) async fn get_execution(app: App, Id(id): Id<u64>) -> Result<Response> {
    app.read(move |it| Ok(ExecutionDetail::of(it.state().entry(id)?, &it.control()))).await
}

/// The latest coordinates, latencies, source rates and selectivities. They outlast a restart.
#[utoipa::path(get, path = "/topology/measurements",
    responses((status = OK, description = "The measurements.", body = Measurements)),
)]
pub(super) async fn get_measurements(app: App) -> Result<Response> {
    app.read(|it| Ok(it.control().measure(&it.state()).clone())).await
}

/// Makes the measured latencies and source rates the topology's own, and repairs what that breaks.
#[utoipa::path(post, path = "/topology/measurements",
    responses((status = OK, description = "They are stored.", body = Changed)),
)]
pub(super) async fn adopt_measurements(app: App) -> Result<Response> {
    app.behind(&app.writers, |it| it.adopt_measurements().map(Json)).await
}
