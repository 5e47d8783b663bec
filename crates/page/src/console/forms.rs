//! The forms that change something.

use hindlog_verify::text::visible;
use maud::{Markup, html};

use super::{Frame, address, document};
use crate::parts::name;
use crate::view::PeerView;

/// The name of the field by which a form shows that it came from the console.
pub const FORM_TOKEN: &str = "form_token";

/// Draws the page that asks for a token, and that says nothing about the node. `next` is the view to open afterwards.
pub fn sign_in(next: &str, problem: Option<&str>) -> String {
    let body = html! {
        main.alone {
            p.eyebrow { "hindlog" }
            h1 { "Sign in" }
            form.card.stacked method="post" action=(address("sign-in", &[])) {
                input type="hidden" name="next" value=(next);
                // A password manager files a password under a user's name.
                input name="username" value="hindlog" autocomplete="username" hidden;
                label { "Token" input type="password" name="token" required autofocus autocomplete="current-password"; }
                @if let Some(problem) = problem { p.problem role="alert" { (visible(problem)) } }
                button { "Sign in" }
            }
            p.soft.left-out { "To make a token, run this where the store is. Leave out " code { "operate" } " for one that cannot block or unblock." }
            pre.left-out { "hindlog token create NAME --scope read,operate" }
        }
    };
    document("Sign in · hindlog", &body)
}

pub(super) fn sign_out(frame: &Frame<'_>) -> Markup {
    html! {
        form.inline method="post" action=(address("sign-out", &[])) {
            input type="hidden" name=(FORM_TOKEN) value=(frame.form_token);
            span { "Signed in as " b { (name(frame.token_name)) } @if !frame.may_operate { ", which can only read" } }
            button.quiet { "Sign out" }
        }
    }
}

pub(super) fn unblock(frame: &Frame<'_>, peer: &str) -> Markup {
    act(frame, "unblock", peer, html! { button { "Unblock" } })
}

pub(super) fn block(frame: &Frame<'_>, peer: &PeerView) -> Markup {
    let lengths = [("", "Until undone"), ("1h", "For an hour"), ("1d", "For a day"), ("7d", "For 7 days")];
    let controls = html! {
        select name="for" aria-label="How long" { @for (length, label) in lengths { option value=(length) { (label) } } }
        button.danger { "Block" }
        @if let Some(pool) = &peer.last_open_in {
            p.problem { "This is the last open member of the pool " b { (name(pool)) } ", so a block leaves it none." }
        }
    };
    act(frame, "block", &peer.row.name, controls)
}

fn act(frame: &Frame<'_>, action: &str, peer: &str, controls: Markup) -> Markup {
    html! {
        @if frame.may_operate {
            // The id ties a half-typed reason to this peer and this action when the view is brought up to date.
            form.inline.act id=(address(action, &[("peer", &peer)])) method="post" action=(address(action, &[])) {
                input type="hidden" name=(FORM_TOKEN) value=(frame.form_token);
                input type="hidden" name="peer" value=(peer);
                input name="reason" required placeholder={ "Reason to " (action) } aria-label={ "Reason to " (action) } autocomplete="off";
                (controls)
            }
        }
    }
}
