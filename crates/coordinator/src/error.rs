//! The one shape of every error.

use std::fmt::{self, Display};
use std::ops::Range;

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Serialize, Serializer};
use tributary_engine::PlaceError;
use tributary_model::{Message, advice_of};
use tributary_network::RepairError;
use tributary_sql::SqlError;
use tributary_text::{ReadError, message_of};
use utoipa::ToSchema;

pub(crate) type Result<T> = std::result::Result<T, ApiError>;

/// The body of every answer whose status is 400 or above.
#[derive(Serialize, ToSchema)]
pub(crate) struct ErrorBody {
    error: ApiError,
}

/// Why something cannot be done.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct ApiError {
    pub(crate) code: Code,
    /// The cause, for a person. Its wording may change.
    #[serde(serialize_with = "for_a_client")]
    #[schema(value_type = String)]
    pub(crate) message: Message,
    /// Where the SQL is at fault.
    pub(crate) span: Option<Span>,
    /// With the code `no-placement`: which limit binds.
    pub(crate) refusal: Option<Box<Refusal>>,
}

/// The kind of an error. Later releases may add more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Code {
    BadRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Timeout,
    Conflict,
    NoTopology,
    NoPlacement,
    TooLarge,
    BadQuery,
    BadInput,
    Busy,
    Internal,
    Standby,
}

/// A stretch of the SQL that was sent.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub(crate) struct Span {
    /// In UTF-16 units, from 0.
    start: usize,
    /// Equal to `start` where something is missing.
    end: usize,
    /// From 1.
    line: usize,
    /// In characters, from 1.
    column: usize,
}

/// Why there is no valid placement.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub(crate) struct Refusal {
    /// True if none exists; false if the search gave up.
    proven: bool,
    reason: String,
    /// How much finds no room. Null if that has no bound.
    short_by: Option<f64>,
    #[serde(serialize_with = "for_a_client")]
    #[schema(value_type = String)]
    pub(crate) remedy: Message,
}

/// The operator gets the same problems on the command line, where the flags are right.
fn for_a_client<S: Serializer>(text: &Message, out: S) -> std::result::Result<S::Ok, S::Error> {
    out.serialize_str(&with_keys(text))
}

/// A message for a client, which has keys in place of flags. The limits are the operator's flags.
pub(crate) fn with_keys(message: &Message) -> String {
    use tributary_model::Setting::{
        Column, MaxAggregators, MaxDepth, MaxMoves, NoSplit, SiteLatency, TimeLimit, Within,
    };
    message.worded(|setting| match setting {
        MaxAggregators | MaxDepth | MaxMoves | NoSplit | TimeLimit => setting.flag(),
        Column => "`columns`".to_owned(),
        Within => "`within_ms`".to_owned(),
        SiteLatency => "`site_latency_ms`".to_owned(),
        _ => format!("`{}`", setting.name("_")),
    })
}

impl Code {
    pub(crate) fn because(self, message: impl Display) -> ApiError {
        self.saying(message.to_string().into())
    }

    pub(crate) fn saying(self, message: Message) -> ApiError {
        ApiError { code: self, message, span: None, refusal: None }
    }

    fn status(self) -> StatusCode {
        match self {
            Self::BadRequest => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::Timeout => StatusCode::REQUEST_TIMEOUT,
            Self::Conflict | Self::NoTopology | Self::NoPlacement => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::BadQuery | Self::BadInput => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Busy => StatusCode::TOO_MANY_REQUESTS,
            Self::Standby => StatusCode::SERVICE_UNAVAILABLE,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

pub(crate) fn bad_input(message: impl Display) -> ApiError {
    Code::BadInput.because(message)
}

pub(crate) fn internal(message: impl Display) -> ApiError {
    Code::Internal.because(message)
}

impl Span {
    pub(crate) fn of(sql: &str, bytes: Range<usize>) -> Self {
        let place = SqlError::new(sql, bytes, "");
        let units = |byte: usize| {
            let before = sql.char_indices().take_while(|&(at, _)| at < byte);
            before.map(|(_, sign)| sign.len_utf16()).sum()
        };
        let Range { start, end } = place.span();
        Self { start: units(start), end: units(end), line: place.line(), column: place.column() }
    }
}

impl From<tributary_model::Refusal> for ApiError {
    fn from(refusal: tributary_model::Refusal) -> Self {
        let remedy = advice_of(&refusal).clone();
        let tributary_model::Refusal { proven, reason, short_by, .. } = refusal;
        let problem = Code::NoPlacement.because(format!("no valid placement: {reason}"));
        let refusal = Refusal { proven, reason, short_by: Some(short_by), remedy };
        Self { refusal: Some(Box::new(refusal)), ..problem }
    }
}

impl From<ReadError> for ApiError {
    fn from(error: ReadError) -> Self {
        Code::BadInput.saying(message_of(error))
    }
}

impl From<PlaceError> for ApiError {
    fn from(error: PlaceError) -> Self {
        match error {
            PlaceError::Refused(refusal) => refusal.into(),
            PlaceError::Unsuitable(reason) => bad_input(reason),
            other => internal(other),
        }
    }
}

impl From<RepairError> for ApiError {
    fn from(error: RepairError) -> Self {
        match error {
            RepairError::Refused(refusal) => refusal.into(),
            other => bad_input(other),
        }
    }
}

impl ApiError {
    /// Whether the input is sound, and has no placement.
    pub fn is_refusal(&self) -> bool {
        self.code == Code::NoPlacement
    }

    /// Whether a shared catalog was out of reach, which may pass.
    pub fn may_pass(&self) -> bool {
        matches!(self.code, Code::Standby | Code::Internal)
    }

    /// All of it as one text, for a client.
    pub(crate) fn with_remedy(&self) -> String {
        let remedy =
            self.refusal.as_ref().map(|refusal| format!(". {}", with_keys(&refusal.remedy)));
        with_keys(&self.message) + &remedy.unwrap_or_default()
    }
}

impl Display for ApiError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message.fmt(out)
    }
}

impl std::error::Error for ApiError {}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let code = self.code;
        if code == Code::Internal {
            tracing::error!(cause = %self.message, "a request failed");
        }
        let mut response = (code.status(), Json(ErrorBody { error: self })).into_response();
        response.headers_mut().extend(match code {
            Code::Unauthorized => {
                Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")))
            }
            Code::Busy | Code::Standby => {
                Some((header::RETRY_AFTER, HeaderValue::from_static("1")))
            }
            _ => None,
        });
        response
    }
}
