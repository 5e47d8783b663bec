//! The limits on what a stranger's request may cost a server.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{ConnectInfo, DefaultBodyLimit, FromRequest, Request, State};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, IntoResponseParts, Response};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

pub(crate) const JSON: &str = "application/json";

const DEFAULT_RATE: u32 = 100;
pub(crate) const BODY_TIME: Duration = Duration::from_secs(10);
/// How long a request may take in all, its wait for a turn included.
const REQUEST_TIME: Duration = Duration::from_secs(30);

/// The bytes of large replies that clients have not read yet. Without a bound, slow readers could fill the memory.
static UNREAD: Semaphore = Semaphore::const_new(512 << 20);
const SMALL_REPLY_BYTES: usize = 256 << 10;

/// Counts the requests of the current second, by address.
struct Rates {
    limit: Option<NonZeroU32>,
    second: Mutex<(Instant, HashMap<IpAddr, u32>)>,
}

/// Puts `app` under limits on a request's time, on its body, and on the requests a second from one address. Without a
/// `rate`, that limit is 100, and loopback has none.
pub(crate) fn limit(app: Router, rate: Option<NonZeroU32>, body_bytes: usize) -> Router {
    let rates = Arc::new(Rates { limit: rate, second: Mutex::new((Instant::now(), HashMap::new())) });
    app.layer(DefaultBodyLimit::max(body_bytes)).layer(middleware::from_fn_with_state((rates, body_bytes), admit))
}

impl Rates {
    fn allows(&self, client: IpAddr, now: Instant) -> bool {
        let client = match client.to_canonical() {
            // Behind a proxy on this machine, everyone comes from loopback.
            client if client.is_loopback() && self.limit.is_none() => return true,
            // One subscriber holds a whole /64.
            IpAddr::V6(client) => Ipv6Addr::from_bits(client.to_bits() >> 64 << 64).into(),
            client => client,
        };
        let (started, counts) = &mut *self.second.lock().unwrap_or_else(PoisonError::into_inner);
        if now.duration_since(*started) >= Duration::from_secs(1) {
            *started = now;
            *counts = HashMap::new();
        }
        let count = counts.entry(client).or_default();
        *count = count.saturating_add(1);
        *count <= self.limit.map_or(DEFAULT_RATE, NonZeroU32::get)
    }
}

async fn admit(
    State((rates, body_bytes)): State<(Arc<Rates>, usize)>,
    ConnectInfo(client): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    if !rates.allows(client.ip(), Instant::now()) {
        return (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, "1")], "too many requests\n").into_response();
    }
    let length = request.headers().get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    if length > Some(body_bytes as u64) {
        return (StatusCode::PAYLOAD_TOO_LARGE, format!("the limit is {body_bytes} bytes\n")).into_response();
    }
    timeout(REQUEST_TIME, next.run(request)).await.unwrap_or_else(|_| busy())
}

fn busy() -> Response {
    (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "1")], "the server is busy\n").into_response()
}

/// A reply's bytes, which count against [`UNREAD`] until they have been sent.
struct Unread(Vec<u8>, #[expect(dead_code, reason = "it is released when dropped")] SemaphorePermit<'static>);

impl AsRef<[u8]> for Unread {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Returns a reply that may be large, or status 503 if there is no room to hold it until the client has read it.
pub(crate) fn large(headers: impl IntoResponseParts, body: Vec<u8>) -> Response {
    let charged = if body.len() > SMALL_REPLY_BYTES { body.len().try_into().unwrap_or(u32::MAX) } else { 0 };
    let room = UNREAD.try_acquire_many(charged);
    room.map_or_else(|_| busy(), |room| (headers, Bytes::from_owner(Unread(body, room))).into_response())
}

/// A request's body, read within its limits, and its media type without parameters.
pub(crate) struct Posted {
    pub media_type: String,
    pub bytes: Bytes,
}

impl<S: Send + Sync> FromRequest<S> for Posted {
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> Result<Self, Response> {
        let media_type = media_type(request.headers());
        let late = |_| (StatusCode::REQUEST_TIMEOUT, "the body came too slowly\n").into_response();
        let read = timeout(BODY_TIME, Bytes::from_request(request, state)).await.map_err(late)?;
        Ok(Self { media_type, bytes: read.map_err(IntoResponse::into_response)? })
    }
}

/// The media type of a body, in lower case and without parameters.
pub(crate) fn media_type(headers: &HeaderMap) -> String {
    let header = headers.get(CONTENT_TYPE).and_then(|header| header.to_str().ok()).unwrap_or_default();
    header.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_replies_wait_for_room_and_small_ones_never_do() {
        let reply = |bytes| large([(CONTENT_TYPE, "application/json")], vec![0; bytes]);
        let unread = reply(512 << 20);
        assert_eq!([reply(1 << 20).status(), reply(1 << 10).status()], [503, 200]);
        drop(unread);
        assert_eq!(reply(1 << 20).status(), 200);
    }

    #[test]
    fn each_address_has_its_own_allowance_every_second() {
        let start = Instant::now();
        let rates = Rates { limit: None, second: Mutex::new((start, HashMap::new())) };
        let allowed = |client: &str, now| (0..500).filter(|_| rates.allows(client.parse().unwrap(), now)).count();
        let clients = ["192.0.2.1", "::ffff:192.0.2.1", "2001:db8::1", "2001:db8::2", "127.0.0.1"];
        assert_eq!(clients.map(|client| allowed(client, start)), [100, 0, 100, 0, 500]);
        assert_eq!(allowed("192.0.2.1", start + Duration::from_secs(1)), 100);
    }
}
