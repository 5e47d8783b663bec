//! Pages that carry the verifier as WebAssembly, and check evidence in the reader's browser.
//!
//! `bindings/web/build` writes `module.wasm.gz` and `module.js`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hindlog_verify::input::evidence_element;
use maud::{Markup, PreEscaped, html};

use crate::parts::{document_allowing, hash_source};
use crate::verification::banner;

const MODULE: &[u8] = include_bytes!("module.wasm.gz");
const SCRIPT: &str = concat!(include_str!("module.js"), include_str!("loader.js"));

/// Returns a page that holds JSON `evidence`, and checks it when the page is opened. The page makes no request.
pub fn with_evidence(evidence: &str) -> String {
    let origin = html! {
        h2 { "This page's code came from the sender" }
        p {
            "A dishonest sender could make it show anything. To be sure, check this file with code that you got elsewhere: run "
            code { "hindlog verify FILE --key KEY --html checked.html" } " and read that page, or drop the file on the page that your own copy of "
            code { "hindlog verifier -o verifier.html" } " writes."
        }
    };
    let unchecked =
        "This page checks its evidence with a script, which has not run. Allow scripts, or use an independent copy.";
    page("Shared evidence", &origin, unchecked, Some(evidence))
}

/// Returns the same page with no evidence. The reader drops a file of evidence on it, or a page that holds one.
pub fn verifier() -> String {
    let origin = html! {
        h2 { label for="file" { "Drop a file here, or choose one" } }
        p { "It can be any file of evidence, or a shared page, whose own code is not run. The file does not leave this computer." }
        input #file type="file" autocomplete="off";
    };
    page("Verifier", &origin, "Choose a file. This page needs scripts to check it.", None)
}

fn page(title: &str, origin: &Markup, unchecked: &str, evidence: Option<&str>) -> String {
    let body = html! {
        header {
            p.eyebrow { "hindlog · This page works offline" }
            h1 { (title) }
        }
        .split.controls {
            .card {
                h2 { label for="keys" { "The sender's key" } }
                p { "Paste 64 hex digits or PEM. Get the key from the sender by another way, and never from this page." }
                textarea #keys rows="2" autocomplete="off" spellcheck="false" {}
                p #key-error role="alert" {}
            }
            .card.aside { (origin) }
        }
        main #result { (banner("warn", "Nothing was checked", &html! { p { (unchecked) } })) }
        @if let Some(evidence) = evidence { (PreEscaped(evidence_element(evidence))) }
        script #module type="text/plain" { (PreEscaped(BASE64_STANDARD.encode(MODULE))) }
        script type="module" { (PreEscaped(SCRIPT)) }
    };
    // Only this one script may run, whatever else finds its way into the page.
    document_allowing(title, &body, &format!("; script-src {} 'wasm-unsafe-eval'", hash_source(SCRIPT)))
}
