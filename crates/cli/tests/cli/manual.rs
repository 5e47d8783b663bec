//! The commands that the manual shows really run.

use std::fs;
use std::path::Path;

use crate::support::Sandbox;

/// A page's `sh` blocks as one script.
fn script(page: &str) -> String {
    let blocks = page.split("\n```sh\n").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    blocks.collect::<Vec<_>>().join("\n")
}

#[test]
fn every_page_runs_from_top_to_bottom() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let listed = |folder| fs::read_dir(root.join(folder)).unwrap().map(|file| file.unwrap().path());
    let pages = listed("docs").chain(listed("docs/formats")).chain([root.join("README.md")]);
    let mut ran = 0;
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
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
