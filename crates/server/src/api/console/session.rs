//! Who is reading the console, and whether a form really came from it.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header::{COOKIE, HOST, ORIGIN};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use hindlog::wire::Digest;
use hindlog::{ApiToken, Node, Scope};
use subtle::ConstantTimeEq;

use crate::api::Api;
use crate::api::admission::bearer;
use crate::api::failure::{Failure, Reply};

const COOKIE_SECONDS: u32 = 30 * 86_400;

/// The cookie that holds the reader's token. No route of the API takes it.
pub(super) struct Cookie {
    name: String,
    is_secure: bool,
}

impl Cookie {
    /// A browser sends a host's cookies to all of its ports, so each log's console has a cookie of its own name.
    pub fn new(node: &Node, is_secure: bool) -> Self {
        Self { name: format!("hindlog-{:.8}", node.identity().key.to_string()), is_secure }
    }

    pub fn token_in(&self, headers: &HeaderMap) -> Option<String> {
        // Another program on this host may have set a cookie that is not ASCII.
        let all = headers.get_all(COOKIE).iter().flat_map(|header| header.as_bytes().split(|byte| *byte == b';'));
        let mut pairs = all.filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='));
        pairs.find(|(name, _)| *name == self.name).map(|(_, token)| token.into())
    }

    /// Returns the `Set-Cookie` header that stores a token or, with `None`, removes it.
    ///
    /// `Lax` lets a link in an alert open the console, and no view changes anything. With no `Path`, the cookie goes
    /// only to the path under which a proxy serves the console (RFC 6265 §5.1.4).
    pub fn header(&self, token: Option<&str>) -> String {
        let (value, seconds) = token.map_or(("", 0), |token| (token, COOKIE_SECONDS));
        let secure = if self.is_secure { "; Secure" } else { "" };
        format!("{}={value}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}", self.name)
    }
}

/// Someone whose token has the scope `read`.
pub(super) struct Reader {
    pub token: ApiToken,
    /// The CSRF token that each form sends back. It is derived from the API token, so every server of the log
    /// accepts it.
    pub form_token: String,
}

impl FromRequestParts<Arc<Api>> for Reader {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, api: &Arc<Api>) -> Reply<Self> {
        // The cookie comes first, because a proxy that signs people in may add a bearer token of its own.
        let given = api.console.cookie.token_in(&parts.headers).or_else(|| bearer(&parts.headers));
        let given = given.ok_or_else(|| Failure::new(StatusCode::UNAUTHORIZED, "sign in first"))?;
        let form_token = Digest::of_parts(&[b"hindlog console form ", given.as_bytes()]).to_string();
        Ok(Self { token: api.check_token(given, Scope::Read).await?, form_token })
    }
}

impl Reader {
    pub fn check_form_token(&self, sent: Option<&str>) -> Reply<()> {
        if sent.unwrap_or_default().as_bytes().ct_eq(self.form_token.as_bytes()).into() {
            return Ok(());
        }
        Err(Failure::new(StatusCode::FORBIDDEN, "this form is not from your session; load the page again"))
    }
}

/// Proof that a request is not cross-site. Every form demands it, and it is the only CSRF defence of the sign-in form,
/// which has no form token yet.
pub(super) struct SameOrigin;

impl<S: Send + Sync> FromRequestParts<S> for SameOrigin {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        let header = |name: &str| parts.headers.get(name).map(|value| value.to_str().unwrap_or_default());
        // A browser without Fetch Metadata still sends `Origin` with a form. A client that sends neither is no browser.
        let is_own = match (header("sec-fetch-site"), header(ORIGIN.as_str())) {
            (Some(site), _) => site == "same-origin",
            (None, Some(origin)) => {
                origin.split_once("://").is_some_and(|(_, host)| Some(host) == header(HOST.as_str()))
            }
            (None, None) => true,
        };
        if !is_own {
            return Err(Failure::new(StatusCode::FORBIDDEN, "this form was sent from another site"));
        }
        Ok(Self)
    }
}
