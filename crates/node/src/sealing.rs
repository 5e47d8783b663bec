//! The one path by which anything enters the log.

use std::cell::Cell;
use std::ops::{ControlFlow, Deref};

use hindlog_capsule::{ActionType, Backfill, Builder, Producer};
use hindlog_evidence_layer::Description;
use hindlog_evidence_layer::ledger::Line;
use hindlog_history::{Draft, Occasion};
use hindlog_store::{Announcement, Piece, Reader, Record, Writer};
use hindlog_wire::{Digest, SigningKey, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Node;
use crate::private::Private;
use crate::{Result, payloads};

const DEVELOPER: &str = concat!("hindlog/", env!("CARGO_PKG_VERSION"));
/// The provider in records that no model had a part in.
pub(crate) const PROVIDER: &str = "hindlog";

/// A record that is durable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Recorded {
    /// The record's id.
    pub id: Digest,
    /// The record's position in the log, from 1.
    pub seq: u64,
    /// Whether the log held the record already, so that nothing was sealed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub repeated: bool,
    /// Whether the record is new although its retry key had been used, because the content differs.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub key_reused: bool,
    /// Whether the call was taken for a repeat without comparing its payloads, because the record's were erased.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub payloads_erased: bool,
}

impl Recorded {
    /// The reply to a call that repeats the record at `seq`.
    pub(crate) fn earlier(log: &Reader<'_>, seq: u64) -> Result<Self> {
        Ok(Self { id: log.leaf(seq)?.id, seq, repeated: true, key_reused: false, payloads_erased: false })
    }
}

impl From<&Record> for Recorded {
    fn from(record: &Record) -> Self {
        Self { id: record.id, seq: record.seq, repeated: false, key_reused: false, payloads_erased: false }
    }
}

/// A node's writing transaction. It dereferences to the store's transaction, for reads and for rows.
pub(crate) struct Sealer<'a, 'log> {
    node: &'a Node,
    log: &'a mut Writer<'log>,
    /// The time, read after the transaction got the write lock, so that times rise with positions.
    pub now: Timestamp,
    /// Whether any retry key was ever reused, once that has been looked up.
    pub has_reused_keys: Cell<Option<bool>>,
    /// The provenance of each capsule that is started inside [`Sealer::backfilling`].
    backfill: Option<Backfill>,
}

impl Node {
    /// Runs `work` as the only writer, and returns once what it wrote is durable. If it fails, nothing is kept.
    /// Every other writer waits meanwhile, so `work` must not wait on a host, the network or the user.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&mut Sealer<'_, '_>) -> Result<T>) -> Result<T> {
        let (value, announced) = self.write_before_checkpoint(work)?;
        self.cut_announced(announced);
        Ok(value)
    }

    /// Like [`Node::write`], but leaves a checkpoint that is due to a call of [`Node::cut_announced`].
    pub(crate) fn write_before_checkpoint<T>(
        &self,
        work: impl FnOnce(&mut Sealer<'_, '_>) -> Result<T>,
    ) -> Result<(T, Option<Announcement>)> {
        self.store.write(|log| {
            let mut log = self.sealer(log);
            let value = work(&mut log)?;
            // The writer that makes a checkpoint due cuts it. Announcing that before the commit keeps the next writer,
            // which may be a hook that someone is waiting for, from taking the job.
            let is_due = self.checkpoint_is_due(&log, log.now).unwrap_or(true);
            Ok((value, is_due.then(|| self.store.announce_checkpoint()).flatten()))
        })
    }

    pub(crate) fn cut_announced(&self, announced: Option<Announcement>) {
        if announced.is_some() {
            self.checkpoint_or_warn();
        }
    }

    /// Runs `piece` in one transaction after another until it breaks, and lets other writers pass in between.
    pub(crate) fn write_in_pieces(
        &self,
        mut piece: impl FnMut(&mut Sealer<'_, '_>, Piece) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        while self.write(|log| piece(log, Piece::start()))?.is_continue() {
            self.let_writers_pass();
        }
        Ok(())
    }

    /// Waits briefly while other writers are queued. Call it between the commits of a long job.
    pub(crate) fn let_writers_pass(&self) {
        self.store.let_writers_pass();
    }

    /// Wraps a transaction that has the write lock.
    pub(crate) fn sealer<'a, 'log>(&'a self, log: &'a mut Writer<'log>) -> Sealer<'a, 'log> {
        Sealer { node: self, log, now: self.now(), has_reused_keys: Cell::default(), backfill: None }
    }

    /// The producer that this node's capsules name.
    pub(crate) fn producer(&self) -> Producer {
        Producer { operator: self.settings.name.to_string(), developer: DEVELOPER.into() }
    }
}

impl Sealer<'_, '_> {
    /// Starts the capsule that is sealed next. Its `action_id` is `action`, a slash, and its position.
    pub fn capsule(&mut self, action: &str, action_type: ActionType) -> Result<Builder> {
        let action_id = format!("{action}/{}", self.log.next_seq()?);
        let capsule = Builder::new(&self.node.producer(), &action_id, action_type, self.now.floor_minute());
        Ok(match &self.backfill {
            Some(backfill) => capsule.backfilled(backfill.clone()),
            None => capsule,
        })
    }

    /// Runs `work`, and gives `backfill` to every capsule that `work` starts with [`Sealer::capsule`].
    pub fn backfilling<T>(&mut self, backfill: Option<Backfill>, work: impl FnOnce(&mut Self) -> T) -> T {
        self.backfill = backfill;
        let result = work(self);
        self.backfill = None;
        result
    }

    /// Seals a record, and stores its private values and its index rows with it.
    pub fn seal(&mut self, capsule: Builder, about: Description, private: &Private) -> Result<Record> {
        self.seal_with(self.node.store.signing_key(), capsule, about, private)
    }

    /// Like [`Sealer::seal`], signed by `signer`.
    pub fn seal_with(
        &mut self,
        signer: &SigningKey,
        capsule: Builder,
        mut about: Description,
        private: &Private,
    ) -> Result<Record> {
        about.payload_commitments = payloads::commitments(private)?;
        let record = self.log.seal_with(signer, capsule, about, self.now)?;
        private.save(self.log, record.seq)?;
        self.node.index(self.log, &record, private)?;
        Ok(record)
    }

    /// Seals a record of the verdict and routing layer.
    pub fn seal_draft(&mut self, draft: impl FnOnce(&Occasion<'_>) -> Draft, private: &Private) -> Result<Record> {
        let producer = self.node.producer();
        let position = self.log.next_seq()?;
        self.seal_concealed(
            draft(&Occasion { producer: &producer, provider: PROVIDER, now: self.now, position }),
            private,
        )
    }

    /// Appends a line of another ledger, unless the log holds it already.
    pub fn import(&mut self, line: Line) -> Result<Option<Record>> {
        let record = self.log.import(line, self.now)?;
        if let Some(record) = &record {
            self.node.index(self.log, record, &Private::default())?;
        }
        Ok(record)
    }
}

impl<'log> Deref for Sealer<'_, 'log> {
    type Target = Writer<'log>;

    fn deref(&self) -> &Writer<'log> {
        self.log
    }
}
