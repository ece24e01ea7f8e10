//! Reading a request body within the limits on size, time and shared memory.

use axum::{
    body::{Body, HttpBody},
    extract::Request,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use http_body_util::BodyExt;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, timeout_at},
};

use super::limits::{BODY_BYTES, BODY_TIME, UNMETERED_BODY_BYTES};
use crate::metrics::ErrorKind;

pub struct Buffered<'a> {
    pub bytes: Vec<u8>,
    _budget: SemaphorePermit<'a>,
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the body is larger than {} MiB", BODY_BYTES >> 20)]
    TooLarge,
    #[error("the body did not arrive within {} s", BODY_TIME.as_secs())]
    TooSlow,
    #[error("too many large reviews are in flight")]
    Overloaded,
    #[error("the body was cut short")]
    Broken,
}

pub async fn read(request: Request, budget: &Semaphore) -> Result<Buffered<'_>, Refusal> {
    let waits_for_consent = request.headers().contains_key(header::EXPECT);
    let mut body = request.into_body();
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let deadline = Instant::now() + BODY_TIME;
    let read = match declared {
        0..=BODY_BYTES => timeout_at(deadline, buffer(&mut body, declared, budget)).await,
        _ if waits_for_consent => return Err(Refusal::TooLarge),
        _ => Ok(Err(Refusal::TooLarge)),
    };
    if let Ok(Err(Refusal::TooLarge | Refusal::Overloaded)) = read {
        // Closing on unread data resets the connection, and the client would never see why.
        let _ = timeout_at(deadline, async { while let Some(Ok(_)) = body.frame().await {} }).await;
    }
    read.unwrap_or(Err(Refusal::TooSlow))
}

/// The budget is charged for bytes that have arrived, so that a slow sender cannot reserve it.
async fn buffer<'a>(body: &mut Body, declared: usize, budget: &'a Semaphore) -> Result<Buffered<'a>, Refusal> {
    let take = |bytes: usize| {
        let bytes = u32::try_from(bytes).map_err(|_| Refusal::TooLarge)?;
        budget.try_acquire_many(bytes).map_err(|_| Refusal::Overloaded)
    };
    let mut held = take(0)?;
    let mut bytes = Vec::with_capacity(declared);
    while let Some(frame) = body.frame().await {
        let Ok(data) = frame.map_err(|_| Refusal::Broken)?.into_data() else {
            continue;
        };
        let length = bytes.len() + data.len();
        if length > BODY_BYTES {
            return Err(Refusal::TooLarge);
        }
        if length > UNMETERED_BODY_BYTES {
            held.merge(take(length - UNMETERED_BODY_BYTES - held.num_permits())?);
        }
        bytes.extend_from_slice(&data);
    }
    Ok(Buffered { bytes, _budget: held })
}

impl Refusal {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::TooLarge => ErrorKind::TooLarge,
            Self::TooSlow => ErrorKind::Timeout,
            Self::Overloaded => ErrorKind::Overloaded,
            Self::Broken => ErrorKind::BadRequest,
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self {
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::Overloaded => StatusCode::SERVICE_UNAVAILABLE,
            Self::Broken => StatusCode::BAD_REQUEST,
        };
        (status, format!("{self}\n")).into_response()
    }
}
