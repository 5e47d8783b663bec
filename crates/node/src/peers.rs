//! The keys that this node trusts, by name. Every change to them is sealed.

use hindlog_history::{TrustChange, clean_name};
use hindlog_store::{Reader, Space, Writer};
use hindlog_wire::PublicKey;
use serde::{Deserialize, Serialize};

use super::private::Private;
use super::sealing::Sealer;
use super::{Name, Node, Recorded};
use crate::transport::Url;
use crate::{Error, Result};

/// A name, to its [`Peer`].
const BY_NAME: Space = Space::index("peer");
/// A key and one of its names, to the same.
const BY_KEY: Space = Space::index("peerkey");

/// A party whose key is on file. Its verdicts count when this node has asked for them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Peer {
    /// What this node calls it.
    pub name: Name,
    /// The key that it signs with.
    #[serde(rename = "key_id")]
    pub key: PublicKey,
    /// Where it answers requests for evidence.
    pub url: Option<String>,
    /// The position of the record that put it on file as it now is.
    pub seq: u64,
}

impl Node {
    /// Puts a key on file under a name. Adding it again changes only its address, if one is given.
    pub fn add_peer(&self, name: &Name, key: PublicKey, url: Option<&str>) -> Result<Recorded> {
        clean_name(name).map_err(Error::invalid)?;
        let url = url.map(str::parse::<Url>).transpose()?.map(|url| url.to_string());
        if *name == self.settings.name && key != self.identity().key {
            return Err(Error::refused(format!("{:?} is this node's own name; give the peer another", &**name)));
        }
        self.write(|log| match Peer::named(log, name)? {
            Some(known) if known.key != key => Err(Error::refused(format!(
                "{:?} is on file with the key {}; to replace that, run `hindlog peer remove` first",
                &**name, known.key
            ))),
            Some(Peer { url: known, seq, .. }) if url.is_none() || known == url => {
                Ok(Recorded { id: log.entry(seq)?.id, seq, repeated: true })
            }
            _ => log.seal_trust(&TrustChange { name: name.to_string(), key, trusted: true, url }),
        })
    }

    /// Takes a name off file. Its key's verdicts stop counting, unless the key is on file under another name too.
    pub fn remove_peer(&self, name: &Name) -> Result<Recorded> {
        self.write(|log| {
            let key = Peer::required(log, name)?.key;
            log.seal_trust(&TrustChange { name: name.to_string(), key, trusted: false, url: None })
        })
    }

    /// Everyone on file, in byte order of name.
    pub fn peers(&self) -> Result<Vec<Peer>> {
        self.read(Peer::all)
    }

    /// The peer on file under a name.
    pub fn peer(&self, name: &str) -> Result<Option<Peer>> {
        self.read(|log| Peer::named(log, name))
    }
}

impl Peer {
    pub(crate) fn all(log: &Reader<'_>) -> Result<Vec<Self>> {
        Ok(log.scan_json(&BY_NAME.key()).collect::<Result<_, _>>()?)
    }

    pub(crate) fn named(log: &Reader<'_>, name: &str) -> Result<Option<Self>> {
        Ok(log.get_json(&BY_NAME.key().text(name))?)
    }

    pub(crate) fn with_key(log: &Reader<'_>, key: &PublicKey) -> Result<Option<Self>> {
        Ok(log.scan_json(&BY_KEY.key().bytes(key.as_bytes())).next().transpose()?)
    }

    /// As [`Peer::named`], for a name that a user gave.
    pub(crate) fn required(log: &Reader<'_>, name: &str) -> Result<Self> {
        let unknown = || format!("no key is on file for {name:?}; add one with `hindlog peer add NAME KEY`");
        Self::named(log, name)?.ok_or_else(|| Error::invalid(unknown()))
    }
}

impl Sealer<'_, '_> {
    fn seal_trust(&mut self, change: &TrustChange) -> Result<Recorded> {
        Ok(Recorded::from(&self.seal_draft(|occasion| change.draft(occasion), &Private::default())?))
    }
}

pub(super) fn index(log: &Writer<'_>, seq: u64, change: TrustChange) -> Result<()> {
    let TrustChange { name, key, trusted, url } = change;
    let rows = [BY_NAME.key().text(&name), BY_KEY.key().bytes(key.as_bytes()).text(&name)];
    let peer = Peer { name: name.parse()?, key, url, seq };
    rows.iter().try_for_each(|row| if trusted { log.put_json(row, &peer) } else { log.delete(row) })?;
    // Grants go with the key's last name, so that adding it again later opens nothing.
    if !trusted && Peer::with_key(log, &key)?.is_none() { super::exchange::drop_grants(log, key) } else { Ok(()) }
}
