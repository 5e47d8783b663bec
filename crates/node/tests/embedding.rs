//! A program that embeds a node gives it a host, a clock and a transport of its own.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use hindlog::history::{Applied, Block, Host, HostError};
use hindlog::transport::{HttpRequest, Received, Transport, Unanswered};
use hindlog::wire::Timestamp;
use hindlog::wire::json::Value;
use hindlog::{Action, Delivery, HostSetting, Init, Location, Node, Witnessing};
use tempfile::TempDir;

fn location(folder: &TempDir, name: &str) -> Location {
    Location { store: folder.path().join(name), state: folder.path().join("state") }
}

/// A router's own table of blocks.
#[derive(Clone, Default)]
struct Table(Arc<Mutex<BTreeMap<String, Block>>>);

impl Host for Table {
    fn list(&mut self, _: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        Ok(self.0.lock().unwrap().clone())
    }

    fn block(&mut self, peer: &str, block: Block, _: &Value, _: Timestamp) -> Result<Applied, HostError> {
        self.0.lock().unwrap().insert(peer.into(), block);
        Ok(Applied { until: block.until, not_saved: None })
    }

    fn unblock(&mut self, peer: &str, _: Timestamp) -> Result<Applied, HostError> {
        self.0.lock().unwrap().remove(peer);
        Ok(Applied::default())
    }
}

#[test]
fn a_block_takes_effect_on_the_embedders_host_at_the_time_of_its_clock() {
    let folder = TempDir::new().unwrap();
    let table = Table::default();
    let now: Timestamp = "2020-03-01T12:00:00Z".parse().unwrap();
    let node = Node::init(&location(&folder, "store"), Init::default()).unwrap();
    let node = node.with_clock(now).with_host("router".parse().unwrap(), table.clone());
    node.set_host(HostSetting::Embedded("router".parse().unwrap())).unwrap();

    node.block(&"provider-a".parse().unwrap(), NonZeroU32::new(1)).unwrap();
    let until = Some("2020-03-02T12:00:00Z".parse().unwrap());
    assert_eq!(*table.0.lock().unwrap(), BTreeMap::from([("provider-a".into(), Block { until })]));

    // Another process reads the block, and cannot lift it behind the router's back.
    let other = Node::open(&location(&folder, "store")).unwrap().with_clock(now);
    let run = other.unblock(&"provider-a".parse().unwrap()).unwrap();
    assert!(run.host_error.unwrap().to_string().contains("only the program that embeds router"));
    assert_eq!(other.route(["provider-a", "provider-b"]).unwrap(), ["provider-b"]);

    node.unblock(&"provider-a".parse().unwrap()).unwrap();
    assert!(table.0.lock().unwrap().is_empty());
}

/// Hands each request to a witness in this process.
struct InProcess(Node);

impl Transport for InProcess {
    fn send(&self, request: &HttpRequest<'_>) -> Result<Received, Unanswered> {
        let (_, statement) = request.body.unwrap();
        let registered = self.0.witness(statement, Witnessing::Anyone).unwrap().unwrap();
        Ok(Received { status: 200, body: serde_json::to_vec(&registered).unwrap() })
    }
}

#[test]
fn checkpoints_reach_a_witness_over_the_embedders_transport() {
    let folder = TempDir::new().unwrap();
    let witness = Node::init(&location(&folder, "witness"), Init::default()).unwrap();
    let node = Node::init(&location(&folder, "store"), Init::default()).unwrap();
    node.witnesses().add(&"http://127.0.0.1:1".parse().unwrap(), witness.identity().key).unwrap();
    let node = node.with_transport(InProcess(witness));
    node.record(Action::new("chat".parse().unwrap())).unwrap();
    node.checkpoint().unwrap();
    assert_eq!(node.witnesses().list().unwrap()[0].backlog, 1);

    node.witnesses().deliver(Delivery::All).unwrap();
    assert_eq!(node.witnesses().list().unwrap()[0].backlog, 0);
}
