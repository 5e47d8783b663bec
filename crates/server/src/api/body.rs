//! Reads a request's body, within a limit on its length and a budget for all the bodies in hand.

use std::io::{Cursor, Read};
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_ENCODING;
use flate2::read::MultiGzDecoder;
use hindlog::input::Source;
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::Api;
use super::failure::{Failure, Reply};
use crate::guard::BODY_TIME;

/// The longest body, both as it is sent and once gzip has unpacked it.
const MAX_BYTES: usize = 32 << 20;
/// The bytes of all the bodies in hand. It has room for the longest body together with its unpacked form.
const BUDGET_BYTES: usize = 2 * MAX_BYTES;
/// How long a body waits for room before its sender is told to come back.
const ROOM_TIME: Duration = Duration::from_secs(2);
const UNPACKED_STEP: u64 = 1 << 20;

pub(super) struct Budget(Arc<Semaphore>);

impl Budget {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(BUDGET_BYTES)))
    }

    async fn reserve(&self, bytes: usize) -> Reply<OwnedSemaphorePermit> {
        let room = timeout(ROOM_TIME, Arc::clone(&self.0).acquire_many_owned(within_limit(bytes)?)).await;
        room.ok().and_then(Result::ok).ok_or_else(Failure::busy)
    }
}

fn within_limit(bytes: usize) -> Reply<u32> {
    let too_long = || Failure::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a body has at most {MAX_BYTES} bytes"));
    u32::try_from(bytes).ok().filter(|_| bytes <= MAX_BYTES).ok_or_else(too_long)
}

/// A request's body. It counts against the budget until it is dropped, so keep it while what was parsed from it lives.
pub(super) struct Posted {
    bytes: Vec<u8>,
    is_gzip: bool,
    room: OwnedSemaphorePermit,
}

impl FromRequest<Arc<Api>> for Posted {
    type Rejection = Failure;

    async fn from_request(request: Request, api: &Arc<Api>) -> Reply<Self> {
        let coding = request.headers().get(CONTENT_ENCODING).map(|coding| coding.as_bytes().to_ascii_lowercase());
        let mut body = request.into_body();
        let read = async {
            let is_gzip = match coding.as_deref() {
                None | Some(b"identity" | b"") => false,
                Some(b"gzip" | b"x-gzip") => true,
                Some(_) => {
                    return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "compress with gzip, or not at all"));
                }
            };
            let (bytes, room) = read(&mut body, &api.budget).await?;
            Ok(Self { bytes, is_gzip, room })
        };
        let posted = read.await;
        if posted.as_ref().is_err_and(|failure| failure.status != StatusCode::REQUEST_TIMEOUT) {
            discard(body).await;
        }
        posted
    }
}

async fn read(body: &mut Body, budget: &Budget) -> Reply<(Vec<u8>, OwnedSemaphorePermit)> {
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut room = budget.reserve(announced).await?;
    let mut bytes = Vec::with_capacity(announced);
    let stalled = |_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the body stopped coming");
    while let Some(frame) = timeout(BODY_TIME, body.frame()).await.map_err(stalled)? {
        let frame = frame.map_err(|error| Failure::bad_request(format!("the body was cut short: {error}")))?;
        let Some(data) = frame.data_ref() else { continue };
        let length = within_limit(bytes.len() + data.len())? as usize;
        if length > room.num_permits() {
            room.merge(budget.reserve(length - room.num_permits()).await?);
        }
        bytes.extend_from_slice(data);
    }
    Ok((bytes, room))
}

/// Reads past a body that was refused. Most clients look at the reply only once they have sent everything, and would
/// otherwise see a broken connection in its place.
pub(super) async fn discard(mut body: Body) {
    let skip = async {
        let mut skipped = 0;
        while skipped <= BUDGET_BYTES
            && let Some(Ok(frame)) = body.frame().await
        {
            skipped += frame.data_ref().map_or(0, |data| data.len());
        }
    };
    let _ = timeout(ROOM_TIME, skip).await;
}

impl Posted {
    /// Takes the bytes out, unpacked. That may take long, so call it on a worker.
    pub fn take_bytes(&mut self) -> Reply<Vec<u8>> {
        let sent = std::mem::take(&mut self.bytes);
        if !self.is_gzip {
            return Ok(sent);
        }
        let mut decoder = MultiGzDecoder::new(&*sent);
        let mut bytes = Vec::new();
        loop {
            let added = decoder.by_ref().take(UNPACKED_STEP).read_to_end(&mut bytes);
            let added = added.map_err(|error| Failure::bad_request(format!("gzip cannot unpack the body: {error}")))?;
            if added == 0 {
                return Ok(bytes);
            }
            within_limit(bytes.len())?;
            let more = Arc::clone(self.room.semaphore()).try_acquire_many_owned(within_limit(added)?);
            self.room.merge(more.map_err(|_| Failure::busy())?);
        }
    }

    /// Like [`Posted::take_bytes`], for a body that must not be empty.
    pub fn take_source(&mut self) -> Reply<Source> {
        let bytes = self.take_bytes()?;
        if bytes.trim_ascii().is_empty() {
            return Err(Failure::bad_request("the body is empty"));
        }
        Ok(Source::new("the body", Cursor::new(bytes)))
    }
}
