//! The functions that a page's script calls. Every check is `hindlog-verify`'s, and all HTML is `hindlog-page`'s.

mod keys;

use hindlog_verify::VerifyReport;
use hindlog_verify::wire::Timestamp;
use wasm_bindgen::prelude::wasm_bindgen;

/// Checks evidence under the keys that the reader typed, and returns the HTML of the result. `now` is in Unix seconds.
#[wasm_bindgen]
pub fn draw(name: &str, evidence: Vec<u8>, keys: &str, now: f64) -> String {
    match check(name, evidence, keys, now) {
        Ok(report) => hindlog_page::of_check(&report, name),
        Err(cause) => hindlog_page::of_failure(&cause),
    }
}

/// Like [`draw`], but returns the report as `hindlog --json verify` prints it, and throws if nothing can be checked.
#[wasm_bindgen]
pub fn report(name: &str, evidence: Vec<u8>, keys: &str, now: f64) -> Result<String, String> {
    serde_json::to_string(&check(name, evidence, keys, now)?).map_err(|error| error.to_string())
}

/// Returns why the typed text is not a list of keys, unless it is one.
#[wasm_bindgen]
pub fn key_problem(keys: &str) -> Option<String> {
    keys::read(keys).err().map(|error| error.to_string())
}

fn check(name: &str, evidence: Vec<u8>, keys: &str, now: f64) -> Result<VerifyReport, String> {
    let mut demands = keys::read(keys).map_err(|error| error.to_string())?;
    demands.now = Timestamp::from_unix(now as i64).ok();
    hindlog_verify::bytes(name, evidence, &demands).map_err(|error| error.to_string())
}
