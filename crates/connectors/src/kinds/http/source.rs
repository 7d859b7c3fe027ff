//! Rows that are POSTed to a port. The answer tells the sender what became of them.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use axum::Json;
use axum::extract::Request;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;
use subtle::ConstantTimeEq;
use tokio::sync::watch;
use tributary_model::wording::quoted;

use super::HttpInput;
use crate::common::{PIECE_ROWS, lock};
use crate::kinds::{OpenSource, Setup, Source, SourceEvent};
use crate::rows::{Arrival, Decoder, MAX_MESSAGE_BYTES};
use crate::settings::RowFormat;
use crate::system::{Listener, Member, Secret};
use crate::{Error, Piece};

/// A column may repeat the path for every row.
const MAX_PATH_BYTES: usize = 256;
/// With so many whole pieces waiting for a query, a request waits, and is then told to come again.
const MAX_WAITING_PIECES: usize = 8;
const WAIT_FOR_ROOM: (u32, Duration) = (250, Duration::from_millis(20));
const BODY_TIME: Duration = Duration::from_secs(30);

struct Receiver {
    address: String,
    format: Option<RowFormat>,
    /// How many requests have all their rows in the pieces that were given out.
    given: u64,
    inbox: Arc<Inbox>,
    listener: Option<Arc<Listener<Inbox>>>,
    notice: Option<String>,
}

struct Inbox {
    path: Option<String>,
    token: Option<Secret>,
    rows: Mutex<Waiting>,
    has_news: Condvar,
    /// How many requests have all their rows on the disk, if they wait for that.
    stored: Option<watch::Sender<u64>>,
}

struct Waiting {
    decoder: Decoder,
    /// They come before the decoder's rows. Each has the number of requests that are whole before it.
    pieces: VecDeque<(Piece, u64)>,
    requests: u64,
}

impl OpenSource for HttpInput {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Source>, Error> {
        let decoder = setup.decoder(self.format)?;
        let inbox = Inbox {
            path: self.path.as_ref().map(|path| path.trim_end_matches('/').to_owned()),
            token: Secret::named(self.token.as_deref(), setup.files)?,
            rows: Mutex::new(Waiting { decoder, pieces: VecDeque::new(), requests: 0 }),
            stored: setup
                .session
                .as_ref()
                .filter(|it| it.is_durable)
                .map(|_| watch::Sender::new(0)),
            has_news: Condvar::new(),
        };
        let (address, inbox) = (self.listen.clone(), Arc::new(inbox));
        Ok(Box::new(Receiver {
            address,
            format: self.format,
            given: 0,
            inbox,
            listener: None,
            notice: None,
        }))
    }
}

impl Source for Receiver {
    fn start(&mut self) -> Result<(), Error> {
        let address = &self.address;
        let listener = self.listener.insert(Listener::join(address, &self.inbox)?);
        self.notice = (!listener.is_loopback && self.inbox.token.is_none()).then(|| {
            format!("anybody who reaches {address} can send rows; give it token: {{secret: NAME}}")
        });
        Ok(())
    }

    fn next(&mut self, wait: Duration) -> Result<SourceEvent, Error> {
        let mut rows = lock(&self.inbox.rows);
        if let Some(notice) = self.notice.take().or_else(|| rows.decoder.notice(false)) {
            return Ok(SourceEvent::Notice(notice));
        }
        let is_empty = |rows: &mut Waiting| rows.pieces.is_empty() && rows.decoder.records() == 0;
        let woken = self.inbox.has_news.wait_timeout_while(rows, wait, is_empty);
        let (mut rows, _) = woken.unwrap_or_else(PoisonError::into_inner);
        let (piece, before) = rows.pieces.pop_front().unzip();
        self.given = before.unwrap_or(rows.requests);
        let piece = piece.or_else(|| rows.decoder.piece());
        Ok(piece.map_or(SourceEvent::Quiet, SourceEvent::Rows))
    }

    fn redefine(&mut self, setup: &Setup) -> Result<(), Error> {
        let Waiting { decoder, pieces, requests } = &mut *lock(&self.inbox.rows);
        let rest = std::mem::replace(decoder, setup.decoder(self.format)?).piece();
        pieces.extend(rest.map(|piece| (piece, *requests)));
        Ok(())
    }

    fn acknowledge(&mut self) {
        self.inbox.stored.iter().for_each(|stored| _ = stored.send_replace(self.given));
    }
}

impl Inbox {
    fn takes(&self, path: &str) -> bool {
        let below = |own: &String| {
            path.strip_prefix(own).is_some_and(|it| it.is_empty() || it.starts_with('/'))
        };
        self.path.as_ref().is_none_or(below)
    }

    fn admits(&self, headers: &HeaderMap) -> bool {
        let shown =
            headers.get(header::AUTHORIZATION).and_then(|it| it.to_str().ok()?.split_once(' '));
        let shown =
            shown.filter(|it| it.0.eq_ignore_ascii_case("bearer")).map_or("", |it| it.1.trim());
        let is_shown = |token: &Secret| token.reveal().as_bytes().ct_eq(shown.as_bytes()).into();
        self.token.as_ref().is_none_or(is_shown)
    }

    /// Waits until the requests so far are on the disk, and says whether they are.
    fn is_stored(&self) -> impl Future<Output = bool> + use<> {
        let (stored, taken) =
            (self.stored.as_ref().map(watch::Sender::subscribe), lock(&self.rows).requests);
        async move {
            let Some(mut stored) = stored else { return true };
            let wait = tokio::time::timeout(BODY_TIME, stored.wait_for(|&it| it >= taken));
            matches!(wait.await, Ok(Ok(_)))
        }
    }

    /// The rows and the malformed records of a body, and the first complaint.
    fn take(&self, path: &str, body: &[u8]) -> (u64, u64, Option<String>) {
        let Waiting { decoder, pieces, requests } = &mut *lock(&self.rows);
        decoder.place = format!("a request to {}", quoted(path));
        decoder.set_origin(path.trim_start_matches('/'), Arrival::Now);
        let (mut lines, mut records) = (decoder.open_message(body.to_vec()), 0);
        let (mut malformed, mut complaint) = (0, None);
        while let Some(record) = lines.next(decoder.has_quotes()) {
            let before = decoder.records();
            if let Some(cause) = decoder.take(record) {
                (malformed, complaint) = (malformed + 1, complaint.or(Some(cause)));
            }
            records += (decoder.records() - before) as u64;
            if decoder.is_full(PIECE_ROWS) {
                pieces.extend(decoder.piece().map(|piece| (piece, *requests)));
            }
        }
        *requests += 1;
        self.has_news.notify_one();
        (records - malformed, malformed, complaint)
    }
}

fn refusal(status: StatusCode, reason: &str) -> Response {
    (status, Json(json!({"error": reason}))).into_response()
}

impl Member for Inbox {
    async fn answer(mut all: Vec<Arc<Self>>, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let path = head.uri.path();
        all.retain(|inbox| inbox.takes(path) && path.len() <= MAX_PATH_BYTES);
        if head.method != Method::POST && head.method != Method::PUT {
            let refused = refusal(StatusCode::METHOD_NOT_ALLOWED, "rows are POSTed");
            return ([(header::ALLOW, "POST, PUT")], refused).into_response();
        } else if all.is_empty() {
            return refusal(StatusCode::NOT_FOUND, "no source has this path");
        } else if head.headers.contains_key(header::CONTENT_ENCODING) {
            let remedy = "send the body without a Content-Encoding";
            return refusal(StatusCode::UNSUPPORTED_MEDIA_TYPE, remedy);
        }
        // Any page in a browser on this machine could post to loopback, and says where it is from.
        let is_from_page = head.headers.contains_key(header::ORIGIN);
        all.retain(|inbox| inbox.admits(&head.headers) && (inbox.token.is_some() || !is_from_page));
        if all.is_empty() {
            let remedy = "send the source's token, as Authorization: Bearer TOKEN";
            return refusal(StatusCode::UNAUTHORIZED, remedy);
        }
        let body = axum::body::to_bytes(body, MAX_MESSAGE_BYTES);
        let body = match tokio::time::timeout(BODY_TIME, body).await {
            Ok(Ok(body)) => body,
            Ok(Err(_)) => {
                let limit = format!("a body has at most {} MiB", MAX_MESSAGE_BYTES >> 20);
                return refusal(StatusCode::PAYLOAD_TOO_LARGE, &limit);
            }
            Err(_) => return refusal(StatusCode::REQUEST_TIMEOUT, "the body did not come"),
        };
        for _ in 0..WAIT_FOR_ROOM.0 {
            // One thread answers, so all queries get the rows or none does.
            if all.iter().all(|inbox| lock(&inbox.rows).pieces.len() < MAX_WAITING_PIECES) {
                let outcomes = all.iter().map(|inbox| inbox.take(path, &body));
                let (rows, malformed, error) = outcomes.max_by_key(|it| it.0).unwrap_or_default();
                for stored in all.iter().map(|inbox| inbox.is_stored()).collect::<Vec<_>>() {
                    if !stored.await {
                        let doubt = "the rows are taken, but the disk has not confirmed them";
                        return refusal(StatusCode::INTERNAL_SERVER_ERROR, doubt);
                    }
                }
                let is_all_malformed = rows == 0 && malformed > 0;
                let status =
                    if is_all_malformed { StatusCode::BAD_REQUEST } else { StatusCode::OK };
                let answer = json!({"rows": rows, "malformed": malformed, "error": error});
                return (status, Json(answer)).into_response();
            }
            tokio::time::sleep(WAIT_FOR_ROOM.1).await;
        }
        let busy = refusal(StatusCode::SERVICE_UNAVAILABLE, "the query is behind; send this again");
        ([(header::RETRY_AFTER, "1")], busy).into_response()
    }
}
