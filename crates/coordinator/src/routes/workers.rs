//! The workers' reports, and what the API shows of them.

use std::time::{Duration, Instant, UNIX_EPOCH};

use axum::Json;
use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use serde::Deserialize;
use tributary_model::wording::count;
use tributary_protocol::{
    HEARTBEAT, OLDEST_VERSION, Orders, Registration, Report, Update, VERSION,
};

use super::App;
use super::extract;
use crate::control::Ticket;
use crate::error::{Result, bad_input, internal};
use crate::state::Measurements;
use crate::views::{Adoption, Changed, Workers};

const MAX_REPORT_MIB: usize = 16;
const LONGEST_HOLD: Duration = Duration::from_secs(3600);

/// All that reports of every version have in common. An update has none: it follows a report.
#[derive(Deserialize)]
struct Envelope {
    protocol: Option<u32>,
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
pub(super) async fn report(app: App, request: Request) -> Result<Response> {
    let (bytes, since) = (extract::bytes(request, MAX_REPORT_MIB).await?, Instant::now());
    let protocol = extract::object::<Envelope>(&bytes)?.protocol;
    let report = match protocol {
        Some(OLDEST_VERSION..=VERSION) => Some(extract::object::<Report>(&bytes)?),
        Some(other) => {
            let remedy = if other > VERSION {
                "upgrade the coordinator first"
            } else {
                "upgrade the worker"
            };
            return Err(bad_input(format!(
                "the worker speaks version {other} of the protocol, and this coordinator {VERSION}; {remedy}"
            )));
        }
        None => {
            let update: Update = extract::object(&bytes)?;
            app.coordinator.control().roster.updated(update)
        }
    };
    let orders = match report {
        Some(report) => answer(&app, report, protocol.is_some(), since).await?,
        None => Orders { wants_whole: true, held_ms: Some(0), ..Orders::default() },
    };
    let now_ms = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
    // It may have lost the lead while it held the report.
    let fence = app.coordinator.check_leading().map(|()| app.coordinator.fence())?;
    let orders =
        Orders { now_ms, fence, median_ms: app.coordinator.control().median_skew_ms, ..orders };
    Ok(Response::new(Body::from(serde_json::to_vec(&orders).map_err(internal)?)))
}

async fn answer(app: &App, report: Report, is_whole: bool, since: Instant) -> Result<Orders> {
    let (seen, is_leaving) = (report.seen, report.is_leaving);
    let hold = Duration::from_millis(report.worker.heartbeat_ms).clamp(HEARTBEAT, LONGEST_HOLD);
    let is_known = app.coordinator.control().roster.knows(&report.worker)?;
    if !is_known {
        admit(app, report.worker.clone()).await?;
    }
    let ticket = app.coordinator.control().hear(report)?;
    let (mut held, mut stopping) = (Held { app, ticket, is_answered: false }, app.stopping.clone());
    let mailbox = &mut held.ticket.mailbox;
    let has_news = mailbox.borrow_and_update().as_ref().is_some_and(|it| it.version != seen);
    let is_cut_short = has_news
        || is_leaving
        || tokio::select! {
            woken = tokio::time::timeout_at((since + hold).into(), mailbox.changed()) => woken.is_ok(),
            _ = stopping.changed() => true,
        };
    held.is_answered = true;
    let held_ms = (is_cut_short || since.elapsed() > hold + HEARTBEAT / 10)
        .then(|| since.elapsed().as_millis() as u64);
    Ok(Orders { held_ms, ..app.coordinator.control().news_for(&held.ticket, seen, is_whole) })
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

/// Says what adopting the measurements would change, and changes nothing.
#[utoipa::path(post, path = "/topology/measurements/dry-run",
    responses((status = OK, description = "It would succeed.", body = Adoption)),
)]
pub(super) async fn try_adopting(app: App) -> Result<Response> {
    app.behind(&app.planners, |it| it.try_adopting().map(Json)).await
}
