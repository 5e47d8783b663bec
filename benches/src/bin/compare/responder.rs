//! One record, asked for by a known requester, through each side's whole responder. Both seal what they answered.

use std::sync::Arc;

use anyhow::{Context, Result};
use capsule_emit_artifact::Store as _;
use evidence_request::envelope::Binding;
use evidencebook::record::EpistemicType;
use evidencebook::respond::{RespondOptions, Responder, respond};
use evidencebook::shelf::{BookEntry, Shelf, ShelfBook, ShelfConfig};
use hindlog::wire::{Digest, SigningKey};
use hindlog::{Answering, Location, Node};
use hindlog_benches::{LOG_ID, check_envelope, record_request};
use hindlog_evidence_request::{Coverage, Encoding, Grant, Request, Subject};

use crate::race::Job;
use crate::workload::{Workload, brief};

const REQUESTER: &str = "auditor";
const ROUNDS: usize = 5;
/// Requests in one round of the comparison between store sizes.
const FLAT_REQUESTS: u64 = 20;

pub fn run(work: &Workload) -> Result<()> {
    // The peer syncs several times a record, so its book is built, and kept, in memory where that is possible.
    let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir())?;
    let (mut book, id) = peer_book(work, folder.path().join("shelf.sqlite"))?;
    let (request, key) = (record_request(&id), work.peer_key.verifying_key());
    let responder = Responder { signer: &work.peer_key, derivations: &Default::default(), policy: &Default::default() };
    let options = RespondOptions { authenticated_requester: Some(REQUESTER), ..Default::default() };
    let is_the_record = |reply: &[u8], request: &[u8], id: &str| {
        anyhow::Ok(Digest::of(check_envelope(reply, Binding::Json, request, &key)?.artifact).to_string() == id)
    };

    let (medium, large) = (Asker::of(work.medium_store()?, work.medium)?, Asker::of(work.large_store()?, work.large)?);
    let (sent, reply) = medium.ask()?;
    anyhow::ensure!(is_the_record(&reply, &sent, &medium.id.to_string())?, "our reply is not the record");
    let peer_reply = respond(&mut book, &responder, request.as_bytes(), Binding::Json, &options)?.0;
    anyhow::ensure!(is_the_record(&peer_reply, request.as_bytes(), &id)?, "the peer's reply is not the record");

    let name = format!("Answer one record of {}, whole responder", brief(work.medium));
    Job::new(name, 0.0, 1).on_the_wall().rounds(ROUNDS).race(
        || Ok(respond(&mut book, &responder, request.as_bytes(), Binding::Json, &options)?.1.is_some()),
        || Ok(!medium.ask()?.1.is_empty()),
    )?;
    let many = |asker: &Asker| (0..FLAT_REQUESTS).try_for_each(|_| asker.ask().map(drop));
    Job::new("Answer one record", 0.0, FLAT_REQUESTS).on_the_wall().stays_flat(work, || many(&medium), || many(&large))
}

/// A node, and a requester that holds a grant for a record in the middle of its log.
struct Asker {
    node: Node,
    key: SigningKey,
    id: Digest,
}

impl Asker {
    fn of(location: &Location, records: u64) -> Result<Self> {
        let (node, key) = (Node::open(location)?, SigningKey::from_seed([9; 32]));
        let filter = hindlog::ListFilter { before: Some(records / 2), ..Default::default() };
        let id = node.list(&filter, 1)?.pop().context("the store is empty")?.id;
        node.peers().add(&REQUESTER.parse()?, key.public(), None)?;
        node.grants().give(&REQUESTER.parse()?, &[Grant::Subject(Subject::Record(id))])?;
        Ok(Self { node, key, id })
    }

    /// The request and its reply.
    fn ask(&self) -> Result<(Vec<u8>, Vec<u8>)> {
        let mut request =
            Request::new(Subject::Record(self.id), Coverage::MinLeaves(1), fastrand::u128(..).to_string());
        request.deadline = Some(self.node.now().floor_second().saturating_add_seconds(60));
        let request = request.encode_signed(Encoding::Json, &self.key, &self.node.identity().key.to_string())?;
        let reply = self.node.answer(&request, Encoding::Json, Answering::Unattended)?;
        anyhow::ensure!(!matches!(reply.answer, hindlog_evidence_request::Answer::Refusal(_)), "{:?}", reply.answer);
        Ok((request, reply.bytes))
    }
}

/// The peer's book, and the id of a record in the middle of it.
fn peer_book(work: &Workload, path: std::path::PathBuf) -> Result<(ShelfBook, String)> {
    let trusted = [work.peer_key.verifying_key().to_bytes()];
    let originals =
        capsule_emit_artifact::sqlite::SqliteStore::new(rusqlite::Connection::open(&path)?, "bench", trusted)?;
    originals.init()?;
    let shelf = Shelf::open_sqlite(ShelfConfig {
        path,
        lock_path: None,
        held_lock: None,
        lock_timeout: None,
        random: None,
        operator: "example-org".into(),
        developer: String::new(),
        signer: Arc::new(work.peer_key.clone()),
        checkpoint_key: work.peer_key.clone(),
        originals: Arc::new(originals),
        now: None,
        authenticated_indexes: None,
        correlation_members: Vec::new(),
    })?;
    let (book, mut middle) = (shelf.open(LOG_ID)?, String::new());
    let entry =
        BookEntry { counterparty_ref: Some(REQUESTER.into()), ..BookEntry::new("chat", EpistemicType::ProducerClaim) };
    for number in 0..work.medium {
        let id = book.append(&entry)?.record_id;
        middle = if number == work.medium / 2 { id } else { middle };
    }
    book.checkpoint()?;
    Ok((book, middle))
}
