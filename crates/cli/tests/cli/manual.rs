//! The commands that the manual shows really run, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::Sandbox;

/// The pages at the top of the repository, and those of the manual.
fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let listed = |folder| fs::read_dir(root.join(folder)).unwrap().map(|file| file.unwrap().path());
    let files = [".", "docs", "docs/formats", "docs/conformance"].into_iter().flat_map(listed);
    files.filter(|file| file.extension().is_some_and(|extension| extension == "md")).collect()
}

/// A page's `sh` blocks as one script.
fn script(page: &str) -> String {
    let blocks = page.split("\n```sh\n").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    blocks.collect::<Vec<_>>().join("\n")
}

#[test]
fn every_page_runs_from_top_to_bottom() {
    let mut ran = 0;
    for page in pages() {
        let script = script(&fs::read_to_string(&page).unwrap());
        // Whatever a page leaves running in the background ends with it.
        let setup = "set -e; PATH=\"$(dirname \"$0\"):$PATH\"; export HOME=\"$PWD\"; unset HINDLOG_STORE XDG_DATA_HOME
            export HINDLOG_STATE=\"$PWD/state\"; trap 'kill $(jobs -p) 2>/dev/null || true' EXIT";
        let output = Sandbox::new().shell(&format!("{setup}\n{script}")).output().unwrap();
        assert!(output.status.success(), "{}: {}", page.display(), String::from_utf8_lossy(&output.stderr));
        ran += usize::from(!script.is_empty());
    }
    assert!(ran > 0);
}

/// The fragment that GitHub gives a heading.
fn fragment(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|letter| letter.is_alphanumeric() || "-_".contains(*letter)).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && fragment(line) == wanted)
            };
            if !target.exists() || !(wanted.is_empty() || has_heading()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
