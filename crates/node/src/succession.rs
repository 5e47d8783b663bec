//! Closing a log, and carrying on from it under a new id and key.

use std::path::{self, Path};

use hindlog_capsule::ActionType;
use hindlog_evidence_layer::ledger::Line;
use hindlog_evidence_layer::{Description, EpistemicType, INLINE_HEADER};
use hindlog_store::{BackendError, Record, StoreError, Succession, Successor};
use hindlog_verify::closure::Closure;
use hindlog_wire::{SigningKey, object};

use crate::init::FIRST_NAME;
use crate::private::Private;
use crate::record_types::SUCCESSION;
use crate::{Error, InPlace, Invalid, Location, Node, Open, Progress, Result, Settings, database};

/// Fills the new store at `location` from the store in `old`, and closes that one. After a failure, the old store is
/// as it was.
pub(crate) fn succeed(
    location: &Location,
    old: &Path,
    key: SigningKey,
    settings: Settings,
    progress: Progress,
) -> Result<Node> {
    let old = open_predecessor(&Location { store: old.into(), ..location.clone() }, &progress)?;
    let earlier = old.store.successor()?;
    // A log that was closed for a successor which is gone, or was never finished, may get another.
    if let Some(earlier) = earlier.clone().filter(|earlier| Location::is_store(Path::new(&earlier.place))) {
        return Err(StoreError::Closed(earlier.into()).into());
    }
    // The old key says that its log ends only once, and never while the log goes on elsewhere.
    let is_beside_original = old.original().is_some();
    let has_ended = old.ends_with_closing_record()?;
    if is_beside_original {
        log::warn!(
            "the original of this copy goes on, and the successor lacks whatever it sealed after the copy was made"
        );
    } else if has_ended {
        log::warn!("this log has had a successor before, so its key does not vouch for this one");
    }
    let ends_now = !is_beside_original && !has_ended;
    let place = path::absolute(&location.store).map_err(Error::file(&location.store))?.to_string_lossy().into();
    // The old log is closed first, so that no record is acknowledged there and missing from the successor.
    let is_closed = ends_now && old.close(Successor { log_id: settings.log_id.clone(), key: key.public(), place })?;
    let old_key = Some(old.store.signing_key()).filter(|key| ends_now && key.public() == old.identity().key);
    let (node, closing) = match make_successor(location, &old, old_key, key, settings, progress) {
        Ok(made) => made,
        Err(error) => {
            if is_closed {
                old.store.set_successor(earlier)?;
            }
            return Err(error);
        }
    };
    if is_closed && let Err(error) = old.add_closing_record(&closing) {
        error.warn("the old store is closed, but only the new one holds the record of that");
    }
    Ok(node)
}

/// Opens the old store, with its key if that is at hand. A backup of format 1 is upgraded only if it is to be closed.
fn open_predecessor(location: &Location, progress: &Progress) -> Result<Node> {
    let open_with = |upgrade| {
        let open = Open { upgrade, progress: progress.clone() };
        match Node::open_with(location, open.clone()) {
            Err(Error::Invalid(Invalid::StoreKey(_)) | Error::Store(StoreError::WrongKey(_))) => {
                Node::open_without_key(location, Settings::load(&location.store)?, open)
            }
            opened => opened,
        }
    };
    let old = open_with(InPlace::ExceptBackups)?;
    if old.store.is_backup_elsewhere() && old.original().is_none() { open_with(InPlace::Always) } else { Ok(old) }
}

/// Returns the new node, and the old log's closing record. Without `old_key`, the new key signs that record.
fn make_successor(
    location: &Location,
    old: &Node,
    old_key: Option<&SigningKey>,
    key: SigningKey,
    settings: Settings,
    progress: Progress,
) -> Result<(Node, Record)> {
    let database = database::create(&location.store, settings.database.as_ref(), &settings.log_id)?;
    let (store, succession) = old.store.succeed(database, &settings.log_id, key, &progress.steps())?;
    let node = Node::over(store, location, settings, Open { progress, ..Open::default() })?;
    let Succession { predecessor, mut state, last_signed } = succession;

    let closure = Closure { log_id: node.identity().log_id.clone(), key_id: node.identity().key };
    // The closing record must take the position after the old leaves, so it comes before any block is sealed again.
    let closing = node.keeping_unopened_blocks(|| {
        node.rebuild_indexes()?;
        node.store.write(|log| {
            let mut log = node.sealer(log);
            let capsule = log.capsule(Closure::RECORD_TYPE, ActionType::Fyi)?;
            let about = Description::new(Closure::RECORD_TYPE, EpistemicType::ProducerClaim);
            let signer = old_key.unwrap_or(node.store.signing_key());
            log.seal_with(signer, capsule.attest(Closure::RECORD_TYPE, closure.members()), about, &Private::default())
        })
    })?;
    state.extend([closing.id]);

    let last_signed = last_signed.map(|checkpoint| {
        object! { "anchor" => checkpoint.digest(), "leaves" => checkpoint.size().leaves(), "root" => checkpoint.state().root() }
    });
    let predecessor = object! {
        "key_id" => predecessor.key,
        "last_checkpoint" => last_signed,
        "leaves" => predecessor.leaves,
        "log_id" => predecessor.log_id,
        "root" => state.root(),
    };
    node.write(|log| {
        log.put_json(&FIRST_NAME.key(), &node.settings.name)?;
        let capsule = log.capsule(SUCCESSION, ActionType::Fyi)?.attest(SUCCESSION, predecessor);
        log.seal(capsule, Description::new(SUCCESSION, EpistemicType::ProducerClaim), &Private::default())
    })?;
    node.checkpoint()?;
    node.settings.save(&location.store)?;
    Ok((node, closing))
}

impl Node {
    fn ends_with_closing_record(&self) -> Result<bool> {
        if self.store.successor()?.is_none() {
            return Ok(false);
        }
        self.read(|log| {
            for seq in (1..=log.leaves()?).rev() {
                if log.origin(seq)?.is_record() {
                    return Ok(log.record(seq)?.value[INLINE_HEADER]["record_type"] == Closure::RECORD_TYPE);
                }
            }
            Ok(false)
        })
    }

    /// Closes this store to writers, and returns whether it did. A read-only store has no writers.
    fn close(&self, successor: Successor) -> Result<bool> {
        match self.store.set_successor(Some(successor)) {
            Err(StoreError::Backend(BackendError::ReadOnly(_))) => Ok(false),
            closed => Ok(closed.map(|()| true)?),
        }
    }

    /// Appends the closing record, and covers it with a last checkpoint if this store is the signer.
    fn add_closing_record(&self, closing: &Record) -> Result<()> {
        let line = Line::check(closing.value.to_string().into()).ok_or(StoreError::DamagedRecord(closing.seq))?;
        self.store.write_closing(|log| self.sealer(log).import(line).map(drop))?;
        if self.store.check_speaks().is_ok() {
            self.checkpoint()?;
        }
        Ok(())
    }
}
