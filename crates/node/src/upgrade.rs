//! This layer's part in bringing a store of format 1 to format 2.

use hindlog_store::{BackendError, Order, Reader, Record, Space, Store, StoreError, Upgrade, Writer};

use crate::actions::PEER;
use crate::private::Private;
use crate::spellings::Namespace;
use crate::{Error, Name, Peer, Progress, Result, duplicates, halo, judging, retention, selection};

/// In format 1, has a row for each action with a peer, keyed by a digest of the peer and the position.
const BY_PEER: Space = Space::index("served");
/// Is present once the names that the store held in format 1 have their spellings.
const SPELLED: Space = Space::state("spelled");
/// A log of this many leaves takes long enough for its progress to be logged.
const LONG_LOG: u64 = 20_000;

/// Which stores of format 1 are converted in place when they are opened. Any other is read from a converted copy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InPlace {
    /// Every store that can be written, except a backup that is not in its original's place.
    #[default]
    ExceptBackups,
    /// Every store that can be written.
    Always,
    /// No store.
    Never,
}

/// Returns the store in format 2.
pub(crate) fn in_format_2(store: Store, in_place: InPlace, progress: &Progress) -> Result<Store> {
    if !store.needs_upgrade()? {
        return Ok(store);
    }
    // A service has no terminal for a progress bar, so each tenth is logged too.
    let steps = |what, done: u64, total: Option<u64>| {
        progress.step(what, done, total);
        if let Some(total) = total.filter(|total| *total >= LONG_LOG && (done == 1 || done.is_multiple_of(total / 10)))
        {
            log::warn!("converting the store from format 1: {done} of {total} entries");
        }
    };
    let why_not = match in_place {
        InPlace::Never => "it is in format 1, and was opened only for reading".into(),
        InPlace::ExceptBackups if store.is_backup_elsewhere() => "it is a backup in format 1".into(),
        _ => match store.upgrade(&Format2, &steps) {
            Ok(not_reclaimed) => {
                if let Some(error) = not_reclaimed {
                    log::warn!("the space of format 1 was not given back, and `hindlog reindex` tries again: {error}");
                }
                log::warn!("the store is now in format 2, which earlier releases cannot open");
                return Ok(store);
            }
            // Another process is finishing the upgrade, so a copy would be stale at once.
            Err(error @ Error::Store(StoreError::Backend(BackendError::Busy(_)))) => return Err(error),
            Err(error) => format!("it is in format 1, and could not be upgraded ({error})"),
        },
    };
    store.upgraded_view(&Format2, why_not, &steps)
}

struct Format2;

impl Upgrade for Format2 {
    type Error = Error;
    const OBSOLETE: &'static [Space] = &[Space::index("type"), BY_PEER];

    fn record(&self, log: &Writer<'_>, record: &Record, values: Option<&[u8]>) -> Result<()> {
        let private = Private::parse(record.seq, values)?;
        private.save(log, record.seq)?;
        if !record.origin.is_record() {
            return Ok(());
        }
        selection::index(log, record, &private)?;
        duplicates::index(log, record)?;
        despite_damage(judging::index_new_in_format_2(log, record, &private))?;
        despite_damage(retention::index(log, record, &private))
    }

    fn finish(&self, log: &Writer<'_>) -> Result<()> {
        if log.get(&SPELLED.key())?.is_none() {
            despite_damage(note_spellings(log))?;
            log.put(&SPELLED.key(), &[])?;
        }
        Ok(())
    }
}

/// A store with some damage worked in format 1, so it must open in format 2, where `verify` names the damage.
fn despite_damage(result: Result<()>) -> Result<()> {
    match result {
        Err(
            error @ Error::Store(StoreError::DamagedRecord(_) | StoreError::DamagedIndex(_) | StoreError::Damaged(_)),
        ) => {
            error.warn("the upgrade goes on past some damage");
            Ok(())
        }
        result => result,
    }
}

/// Makes each name that the log holds known, in the order of first use. Names that differ only by case stay apart.
fn note_spellings(log: &Writer<'_>) -> Result<()> {
    let mut peers = [serving_peers(log)?, judging::named_peers(log)?].concat();
    peers.extend(Peer::all(log)?.into_iter().map(|peer| (peer.seq, peer.name.to_string())));
    peers.sort();
    // Format 1 holds a control character in a peer's name as it was given. A name spells it out.
    for name in peers.iter().filter_map(|(_, peer)| Name::captured(peer).ok()) {
        Namespace::Peer.keep_apart(log, &name)?;
    }
    halo::agents_in_order(log)?.iter().try_for_each(|agent| Namespace::Agent.keep_apart(log, &agent.name))
}

/// Returns the position of each peer's first action, with the peer's name. It reads one row for each peer.
fn serving_peers(log: &Reader<'_>) -> Result<Vec<(u64, String)>> {
    let mut peers = Vec::new();
    let mut next_peer = BY_PEER.key();
    while let Some(row) = log.scan_from(&BY_PEER.key(), &next_peer, Order::Ascending).next().transpose()? {
        let seq = row.last_number();
        peers.extend(Private::without_payloads(log, seq)?.kept(PEER).parsed().map(|peer| (seq, peer)));
        next_peer = BY_PEER.after_group_of(&row);
    }
    Ok(peers)
}
