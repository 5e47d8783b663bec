//! The views of the operator's console. A server fills in the [views](crate::view), and sends the result under
//! [`policy`]. Every view works without scripts, and one small script keeps it up to date.

mod agents;
mod forms;
mod home;
mod peers;
mod records;
mod timeline;

use std::fmt::Display;
use std::sync::LazyLock;

use hindlog_verify::text::visible;
use hindlog_wire::Timestamp;
use maud::{Markup, PreEscaped, html};

pub use self::agents::{AgentRow, agent, agents, channel};
pub use self::forms::{FORM_TOKEN, sign_in};
pub use self::home::{Home, blocks, deals, home};
pub use self::peers::{peer, peers, verdicts};
pub use self::records::{record, records};
pub use crate::medium::address;
use crate::parts::{STYLE, document_with_head, hash_source, name};
use crate::view::{Excerpt, Owner};

const SCRIPT: &str = include_str!("live.js");
static STYLES: LazyLock<String> = LazyLock::new(|| [STYLE, include_str!("style.css")].concat());

const TABS: [(&str, &str); 6] = [
    ("", "Now"),
    ("peers", "Peers"),
    ("blocks", "Blocks"),
    ("records", "Records"),
    ("agents", "Agents"),
    ("deals", "Deals"),
];

/// What every view needs to know about the request.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// The node.
    pub owner: Owner<'a>,
    /// When the view was read.
    pub now: Timestamp,
    /// The name of the reader's token.
    pub token_name: &'a str,
    /// Whether that token may block and unblock.
    pub may_operate: bool,
    /// The value that each form sends back as [`FORM_TOKEN`].
    pub form_token: &'a str,
    /// The request's parameters, which searches and links to further pages repeat.
    pub parameters: &'a [(String, String)],
}

/// Returns the content security policy to send with every view. It allows the console's own style and script by their
/// hashes, and requests to the same origin alone.
pub fn policy() -> String {
    format!(
        "default-src 'none'; style-src {}; script-src {}; img-src data:; connect-src 'self'; form-action 'self'; \
         base-uri 'none'; frame-ancestors 'none'",
        hash_source(&STYLES),
        hash_source(SCRIPT)
    )
}

/// Draws the reason why a request was not carried out. It holds nothing else about the node.
pub fn failure(cause: &str) -> String {
    let body = html! {
        main.alone {
            p.eyebrow { "hindlog" }
            h1 { "That did not work" }
            p.card.failed role="alert" { (visible(cause)) }
            p.left-out { a href="./" { "Back to the console" } }
        }
    };
    document("That did not work · hindlog", &body)
}

fn document(title: &str, body: &Markup) -> String {
    document_with_head(title, &html! { style { (PreEscaped(&*STYLES)) } }, body)
}

impl Frame<'_> {
    /// Wraps a view in the bar with the tabs. `tab` is the address of the tab that the view belongs to.
    fn page(&self, tab: &str, title: &str, view: &Markup) -> String {
        let body = html! {
            header.bar {
                a.brand href="./" { span.eyebrow { "hindlog" } b { (name(self.owner.name)) } }
                nav aria-label="Views" {
                    @for (view, label) in TABS { a href=(address(view, &[])) aria-current=[(view == tab).then_some("page")] { (label) } }
                }
                p #live.soft { "Read at " (self.now.to_string().get(11..19).unwrap_or_default()) " UTC" }
            }
            main #view { (view) }
            footer {
                p { "Log " code { (name(self.owner.log_id)) } ", public key " code { (self.owner.key) } }
                (forms::sign_out(self))
            }
            script { (PreEscaped(SCRIPT)) }
        };
        document(&format!("{title} · {} · hindlog", self.owner.name), &body)
    }

    fn parameter(&self, wanted: &str) -> Option<&str> {
        self.parameters.iter().find(|(parameter, _)| parameter == wanted).map(|(_, value)| &**value)
    }

    /// Returns the address of `view` with this request's parameters, one of which gets another value or is dropped.
    fn address_with(&self, view: &str, changed: &str, value: Option<&dyn Display>) -> String {
        let kept = self.parameters.iter().filter(|(parameter, _)| parameter != changed);
        let kept = kept.map(|(parameter, value)| (&**parameter, value as &dyn Display));
        address(view, &Vec::from_iter(kept.chain(value.map(|value| (changed, value)))))
    }

    /// Links to the newest and to the next older page of a list.
    fn older(&self, view: &str, more_before: Option<u64>) -> Markup {
        html! {
            nav.pages aria-label="Pages" {
                @if self.parameter("before").is_some() { a href=(self.address_with(view, "before", None)) { "Newest" } }
                @if let Some(before) = more_before { a href=(self.address_with(view, "before", Some(&before))) { "Older" } }
            }
        }
    }

    /// Links to the first and to the next page of a list that is in order of name. `last` is the last name on this page.
    fn further<T>(&self, view: &str, listed: &Excerpt<T>, last: Option<&str>) -> Markup {
        html! {
            nav.pages aria-label="Pages" {
                @if self.parameter("after").is_some() { a href=(self.address_with(view, "after", None)) { "First page" } }
                @if let Some(last) = last.filter(|_| listed.left_out > 0) {
                    a href=(self.address_with(view, "after", Some(&last))) { "Next page, " (listed.left_out) " more" }
                }
            }
        }
    }
}

/// The heading of a view, and a line that says what the view shows.
fn heading(title: Markup, explanation: Markup) -> Markup {
    html! { .title { h1 { (title) } p.soft { (explanation) } } }
}
