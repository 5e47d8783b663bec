//! The keys that this node trusts, by name. Every change to them is sealed.

use hindlog_history::{TrustChange, fold_name};
use hindlog_store::{Reader, Space, Writer};
use hindlog_wire::PublicKey;
use serde::{Deserialize, Serialize};

use crate::private::Private;
use crate::sealing::Sealer;
use crate::spellings::Namespace;
use crate::transport::Url;
use crate::{Invalid, Name, Node, Recorded, Refused, Result};

/// Maps a name to its [`Peer`].
const BY_NAME: Space = Space::index("peer");
/// Maps a key and one of its names to that [`Peer`].
const BY_KEY: Space = Space::index("peerkey");

/// A party whose key is on file. Its verdicts count when this node has asked for them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Peer {
    /// What this node calls the peer.
    pub name: Name,
    /// The key that the peer signs with.
    #[serde(rename = "key_id")]
    pub key: PublicKey,
    /// Where the peer answers requests for evidence.
    pub url: Option<String>,
    /// The position of the record that last added or changed the peer.
    pub seq: u64,
}

/// The keys that a node has on file. [`Node::peers`] returns this.
#[derive(Clone, Copy)]
pub struct Peers<'a> {
    node: &'a Node,
}

impl Node {
    /// The keys on file: referees, and other nodes that this one exchanges evidence with.
    pub fn peers(&self) -> Peers<'_> {
        Peers { node: self }
    }
}

impl Peers<'_> {
    /// Puts a key on file under a name. Adding the peer again changes only its address, if one is given.
    pub fn add(self, name: &Name, key: PublicKey, url: Option<&Url>) -> Result<Recorded> {
        let url = url.map(Url::to_string);
        if fold_name(name) == fold_name(&self.node.settings.name) && key != self.node.identity().key {
            return Err(Refused::OwnName(name.to_string()).into());
        }
        self.node.write(|log| match Peer::called(log, name)? {
            Some(known) if known.key != key => {
                Err(Refused::PeerHasOtherKey { name: name.to_string(), key: known.key }.into())
            }
            Some(known) if url.is_none() || known.url == url => Recorded::earlier(log, known.seq),
            _ => {
                let name = Namespace::Peer.claim(log, name)?;
                log.seal_trust(&TrustChange { name, key, trusted: true, url })
            }
        })
    }

    /// Takes a name off file. Its key's verdicts stop counting, unless the key is on file under another name too.
    pub fn remove(self, name: &Name) -> Result<Recorded> {
        self.node.write(|log| {
            let Peer { name, key, .. } = Peer::required(log, name)?;
            log.seal_trust(&TrustChange { name: name.to_string(), key, trusted: false, url: None })
        })
    }

    /// Returns every peer on file, in byte order of name.
    pub fn list(self) -> Result<Vec<Peer>> {
        self.node.read(Peer::all)
    }

    /// Returns the peer that is on file under a name.
    pub fn get(self, name: &str) -> Result<Option<Peer>> {
        self.node.read(|log| Peer::called(log, name))
    }
}

impl Peer {
    pub(crate) fn all(log: &Reader<'_>) -> Result<Vec<Self>> {
        Ok(log.scan_json(&BY_NAME.key()).collect::<Result<_, _>>()?)
    }

    /// Finds a peer by the spelling that a record holds.
    pub(crate) fn named(log: &Reader<'_>, name: &str) -> Result<Option<Self>> {
        Ok(log.get_json(&BY_NAME.key().text(name))?)
    }

    /// Finds a peer by a name that a user gave, in any spelling.
    pub(crate) fn called(log: &Reader<'_>, name: &str) -> Result<Option<Self>> {
        Self::named(log, &Namespace::Peer.resolve(log, name)?)
    }

    /// Returns the key of the peer called `name`, or else the key that `name` spells in hex.
    pub(crate) fn key_for(log: &Reader<'_>, name: &str) -> Result<Option<PublicKey>> {
        Ok(Self::called(log, name)?.map(|peer| peer.key).or_else(|| name.parse().ok()))
    }

    pub(crate) fn with_key(log: &Reader<'_>, key: &PublicKey) -> Result<Option<Self>> {
        Ok(log.scan_json(&BY_KEY.key().bytes(key.as_bytes())).next().transpose()?)
    }

    /// Like [`Peer::called`], but an unknown name is an error.
    pub(crate) fn required(log: &Reader<'_>, name: &str) -> Result<Self> {
        Ok(Self::called(log, name)?.ok_or_else(|| Invalid::UnknownPeer(name.into()))?)
    }
}

impl Sealer<'_, '_> {
    fn seal_trust(&mut self, change: &TrustChange) -> Result<Recorded> {
        Ok(Recorded::from(&self.seal_draft(|occasion| change.draft(occasion), &Private::default())?))
    }
}

pub(crate) fn index(log: &Writer<'_>, seq: u64, change: &TrustChange) -> Result<()> {
    let TrustChange { name, key, trusted, url } = change;
    let peer = Peer { name: name.parse()?, key: *key, url: url.clone(), seq };
    for row in [BY_NAME.key().text(name), BY_KEY.key().bytes(key.as_bytes()).text(name)] {
        if *trusted {
            log.put_json(&row, &peer)?;
        } else {
            log.delete(&row)?;
        }
    }
    Ok(())
}

/// Takes every peer off file.
pub(crate) fn index_removal_of_all(log: &Writer<'_>) -> Result<()> {
    log.delete(&BY_NAME.key())?;
    Ok(log.delete(&BY_KEY.key())?)
}
