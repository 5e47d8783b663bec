//! Reads a request's body, within a limit on its length and a budget for all the bodies in flight.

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
/// The memory for all the bodies in flight, and for what is parsed from them.
const BUDGET_BYTES: usize = 256 << 20;
/// A request needs no budget for this much, so that large uploads cannot keep out an operator's block.
const FREE_BYTES: usize = 32 << 10;
/// About what one value takes once it is parsed.
const BYTES_PER_VALUE: usize = 64;
/// How long a body waits for its share of the budget before its sender is told to come back.
const WAIT_TIME: Duration = Duration::from_secs(2);
const UNPACKED_STEP: u64 = 1 << 20;

pub(super) struct Budget(Arc<Semaphore>);

impl Budget {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(BUDGET_BYTES)))
    }

    fn empty_reservation(&self) -> Reply<Reservation> {
        let held = Arc::clone(&self.0).try_acquire_many_owned(0).map_err(Failure::internal)?;
        Ok(Reservation { held, used: 0 })
    }
}

/// One request's share of the budget.
struct Reservation {
    held: OwnedSemaphorePermit,
    used: usize,
}

impl Reservation {
    /// Notes that more is used, and returns how much must be acquired for that.
    fn shortfall(&mut self, more: usize) -> Reply<u32> {
        self.used += more;
        if self.used > BUDGET_BYTES {
            return Err(Failure::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "the body holds too many values; send it in parts",
            ));
        }
        Ok(self.used.saturating_sub(FREE_BYTES + self.held.num_permits()) as u32)
    }

    async fn grow(&mut self, more: usize) -> Reply<()> {
        let acquired = Arc::clone(self.held.semaphore()).acquire_many_owned(self.shortfall(more)?);
        let Ok(Ok(permit)) = timeout(WAIT_TIME, acquired).await else { return Err(Failure::busy()) };
        self.held.merge(permit);
        Ok(())
    }

    /// Like [`Reservation::grow`], without waiting.
    fn grow_now(&mut self, more: usize) -> Reply<()> {
        let acquired = Arc::clone(self.held.semaphore()).try_acquire_many_owned(self.shortfall(more)?);
        self.held.merge(acquired.map_err(|_| Failure::busy())?);
        Ok(())
    }
}

fn check_length(bytes: usize) -> Reply<()> {
    if bytes > MAX_BYTES {
        return Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a body has at most {MAX_BYTES} bytes")));
    }
    Ok(())
}

/// Bounds the number of short values in a body, which can take many times their length once parsed. In JSON each
/// follows a comma or a bracket, and in protobuf each has a length that is a control character.
fn most_values(body: &[u8]) -> usize {
    body.iter().filter(|byte| matches!(byte, ..0x20 | b',' | b'[' | b'{')).count()
}

/// A request's body. It counts against the budget until it is dropped, so keep it while what was parsed from it lives.
pub(super) struct Posted {
    bytes: Vec<u8>,
    is_gzip: bool,
    reservation: Reservation,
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
            let (bytes, reservation) = read(&mut body, &api.budget).await?;
            Ok(Self { bytes, is_gzip, reservation })
        };
        let posted = read.await;
        if posted.as_ref().is_err_and(|failure| failure.status != StatusCode::REQUEST_TIMEOUT) {
            discard(body).await;
        }
        posted
    }
}

/// The budget is charged as the bytes arrive, so that a client which only announces a long body reserves nothing.
async fn read(body: &mut Body, budget: &Budget) -> Reply<(Vec<u8>, Reservation)> {
    check_length(usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX))?;
    let mut reservation = budget.empty_reservation()?;
    let mut bytes = Vec::new();
    let stalled = |_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the body stopped coming");
    while let Some(frame) = timeout(BODY_TIME, body.frame()).await.map_err(stalled)? {
        let frame = frame.map_err(|error| Failure::bad_request(format!("the body was cut short: {error}")))?;
        let Some(data) = frame.data_ref() else { continue };
        check_length(bytes.len() + data.len())?;
        reservation.grow(data.len()).await?;
        bytes.extend_from_slice(data);
    }
    Ok((bytes, reservation))
}

/// Reads past a body that was refused. Most clients look at the reply only once they have sent everything, and would
/// otherwise see a broken connection in its place.
pub(super) async fn discard(mut body: Body) {
    let skip = async {
        let mut skipped = 0;
        while skipped <= 2 * MAX_BYTES
            && let Some(Ok(frame)) = body.frame().await
        {
            skipped += frame.data_ref().map_or(0, |data| data.len());
        }
    };
    let _ = timeout(WAIT_TIME, skip).await;
}

impl Posted {
    /// Takes the bytes out, unpacked. That may take long, so call it on a worker.
    pub fn take_bytes(&mut self) -> Reply<Vec<u8>> {
        let sent = std::mem::take(&mut self.bytes);
        let bytes = if self.is_gzip { self.unpack(&sent)? } else { sent };
        self.reservation.grow_now(most_values(&bytes) * BYTES_PER_VALUE)?;
        Ok(bytes)
    }

    fn unpack(&mut self, sent: &[u8]) -> Reply<Vec<u8>> {
        let mut decoder = MultiGzDecoder::new(sent);
        let mut bytes = Vec::new();
        loop {
            let added = decoder.by_ref().take(UNPACKED_STEP).read_to_end(&mut bytes);
            let added = added.map_err(|error| Failure::bad_request(format!("gzip cannot unpack the body: {error}")))?;
            if added == 0 {
                return Ok(bytes);
            }
            check_length(bytes.len())?;
            self.reservation.grow_now(added)?;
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
