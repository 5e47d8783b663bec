//! What the fuzz targets that need a node share.

use std::cell::RefCell;
use std::path::Path;

use hindlog::{Action, Init, Labels, Location, Node};
use tempfile::TempDir;

/// A store takes this many inputs, is verified, and is replaced, so that it stays small.
const INPUTS_PER_STORE: u32 = 500;

struct Scratch {
    node: Node,
    inputs: u32,
    _folder: TempDir,
}

thread_local! {
    static SCRATCH: RefCell<Option<Scratch>> = const { RefCell::new(None) };
}

/// Runs `work` on a node from [`node_in`]. Whatever is sealed must leave it verifiable.
pub fn with_node(work: impl FnOnce(&Node)) {
    let mut scratch = SCRATCH.take().unwrap_or_else(Scratch::new);
    work(&scratch.node);
    scratch.inputs += 1;
    if scratch.inputs < INPUTS_PER_STORE {
        SCRATCH.set(Some(scratch));
    } else {
        let report = scratch.node.verify(&Default::default()).unwrap();
        assert!(report.complete(), "{report:?}");
    }
}

/// Fails if an error blames the store, and not the input.
pub fn expect_fault_of_input<T>(result: hindlog::Result<T>) {
    if let Err(error) = result {
        assert!(error.is_bad_input() || matches!(error.without_place(), hindlog::Error::Refused(_)), "{error:?}");
    }
}

/// Makes a node in `folder` that holds one action, with the request id `r1`.
pub fn node_in(folder: &Path) -> Node {
    let location = Location { store: folder.join("store"), state: folder.join("state") };
    let node = Node::init(&location, Init::default()).unwrap();
    let labels: Labels = serde_json::from_str(r#"{"request": "r1"}"#).unwrap();
    node.record(Action { labels, peer: "provider-a".parse().ok(), ..Action::new("chat".parse().unwrap()) }).unwrap();
    node
}

impl Scratch {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { node: node_in(folder.path()), inputs: 0, _folder: folder }
    }
}
