//! The hosts on which blocks can take effect.

mod embedded;
mod exec;
mod file;
mod mesh_llm;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::{Duration, Instant};

use hindlog_history::{Applied, Block, Host, HostError, HostRequest, Minutes, clean_name};
use hindlog_wire::Timestamp;

pub(crate) use self::embedded::EmbeddedHost;
use crate::transport::Transport;
use crate::{Error, Invalid, Name, Result};

/// How long a host has for one call.
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// The longest list of blocks that is read.
const MAX_LIST_BYTES: usize = 16 << 20;
/// How long a run waits for another to finish with the host. It is longer than a run takes against a host that hangs.
pub(crate) const TURN_WAIT: Duration = Duration::from_secs(60);
const TURN_POLL: Duration = Duration::from_millis(5);

/// Where blocks take effect. As text it is `store`, `file:PATH`, `exec:PROGRAM`, `mesh-llm:URL` or
/// `embedded:NAME`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostSetting {
    /// The log itself, which [`Node::route`](crate::Node::route) reads.
    Store,
    /// A list of blocks in a file, for a gateway to watch.
    File(PathBuf),
    /// A program that lists, blocks and unblocks.
    Exec(PathBuf),
    /// The management API of a Mesh-LLM node on this machine.
    MeshLlm(String),
    /// A host that the embedding program gave to [`Node::with_host`](crate::Node::with_host) under this name.
    Embedded(Name),
}

impl HostSetting {
    /// Whether the file holds the list of a `file:` host.
    pub fn is_block_list(file: &Path) -> bool {
        let bytes = crate::input::open(file).and_then(|file| file.text().bytes(MAX_LIST_BYTES));
        let outline = bytes.ok().and_then(|bytes| hindlog_wire::json::parse_outline(&bytes).ok());
        outline.is_some_and(|outline| outline["blocks"].as_object().is_some())
    }

    /// Returns the same host with an absolute path, so that it is found from any working folder. Fails if the host
    /// is not there.
    pub(crate) fn resolved(self) -> Result<Self> {
        let absolute = |path: &Path| std::path::absolute(path).map_err(Error::file(path));
        let host = match self {
            Self::File(path) => Self::File(file::checked(absolute(&path)?)?),
            Self::Exec(program) => Self::Exec(exec::checked(absolute(&program)?)?),
            Self::MeshLlm(url) => Self::MeshLlm(mesh_llm::checked(&url)?),
            host @ (Self::Store | Self::Embedded(_)) => host,
        };
        // The host is sealed as text, so the text must parse back to the same host.
        if host.to_string().parse::<Self>()? == host { Ok(host) } else { Err(Invalid::HostPath.into()) }
    }

    /// Fails if this host could not make a block of that length.
    pub(crate) fn check_length(&self, length: Option<Minutes>) -> Result<()> {
        match (self, length) {
            (Self::MeshLlm(_), Some(length)) if length != mesh_llm::WEEK => {
                Err(Invalid::MeshLlmBlockLength(length).into())
            }
            _ => Ok(()),
        }
    }

    /// Connects to the host. Returns `None` if the log is its own host.
    pub(crate) fn connect<'a>(
        &self,
        transport: &'a dyn Transport,
        embedded: Option<&EmbeddedHost>,
    ) -> Option<Box<dyn Host + 'a>> {
        match self {
            Self::Store => None,
            Self::File(path) => Some(Box::new(file::BlockFile::new(path.clone()))),
            Self::Exec(program) => Some(Box::new(exec::Program::new(program.clone()))),
            Self::MeshLlm(url) => Some(Box::new(mesh_llm::MeshLlm::new(transport, url.clone()))),
            Self::Embedded(name) => match embedded {
                Some(host) if host.name == *name => Some(Box::new(host.clone())),
                _ => Some(Box::new(EmbeddedHost::absent(name.clone()))),
            },
        }
    }

    /// Fails if the host gives no list of its blocks. This changes nothing, and waits for no run.
    pub(crate) fn probe(
        &self,
        transport: &dyn Transport,
        embedded: Option<&EmbeddedHost>,
        now: Timestamp,
    ) -> Result<(), HostError> {
        match self {
            Self::File(path) => file::read(path).map(drop),
            // Only the embedding program can reach its host, so in any other process there is nothing to check.
            Self::Embedded(name) if embedded.is_none_or(|host| host.name != *name) => Ok(()),
            _ => self.connect(transport, embedded).map_or(Ok(()), |mut host| host.list(now).map(drop)),
        }
    }
}

impl FromStr for HostSetting {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().split_once(':').filter(|(_, rest)| !rest.is_empty()) {
            Some(("file", path)) => Ok(Self::File(path.into())),
            Some(("exec", program)) => Ok(Self::Exec(program.into())),
            Some(("mesh-llm", url)) => Ok(Self::MeshLlm(url.into())),
            Some(("embedded", name)) => Ok(Self::Embedded(name.parse()?)),
            _ if text.trim() == "store" => Ok(Self::Store),
            _ => Err(Invalid::NotAHost.into()),
        }
    }
}

impl fmt::Display for HostSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Store => f.write_str("store"),
            Self::File(path) => write!(f, "file:{}", path.display()),
            Self::Exec(program) => write!(f, "exec:{}", program.display()),
            Self::MeshLlm(url) => write!(f, "mesh-llm:{url}"),
            Self::Embedded(name) => write!(f, "embedded:{name}"),
        }
    }
}

hindlog_wire::serde_as_text!(HostSetting);

/// Repeats `attempt` until it gets the lock that it tries for. Returns `None` after [`TURN_WAIT`].
pub(crate) fn wait_for_turn<T, E>(mut attempt: impl FnMut() -> Result<Option<T>, E>) -> Result<Option<T>, E> {
    let start = Instant::now();
    while start.elapsed() < TURN_WAIT {
        if let Some(lock) = attempt()? {
            return Ok(Some(lock));
        }
        std::thread::sleep(TURN_POLL);
    }
    Ok(None)
}

/// Collects a host's entries under the names that this node would give their peers. If a peer has several entries, it
/// is blocked for as long as any of them holds.
fn collect_list<'a>(
    entries: impl Iterator<Item = Result<(&'a str, Block), HostError>>,
) -> Result<BTreeMap<String, Block>, HostError> {
    let mut blocks = BTreeMap::new();
    for entry in entries {
        let (peer, block) = entry?;
        let name = clean_name(peer).map_err(|error| HostError::Unclear(format!("in its list, {error}")))?;
        let longest = blocks.entry(name.to_string()).or_insert(block);
        if block.outlasts(*longest) {
            *longest = block;
        }
    }
    Ok(blocks)
}

/// Makes a single change on a host that implements [`Host::apply`] itself.
fn apply_one(host: &mut impl Host, request: HostRequest, now: Timestamp) -> Result<Applied, HostError> {
    host.apply(&[request], now).pop().unwrap_or_else(|| Err(HostError::Unclear("it gave no answer".into())))
}
