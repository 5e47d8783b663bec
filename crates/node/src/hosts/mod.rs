//! The hosts on which blocks can take effect.

mod exec;
mod file;
mod mesh_llm;

use std::fmt;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use hindlog_history::{Block, Host, HostError, clean_name};

use crate::{Error, Result};

/// How long a host has for one call.
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// The longest list of blocks that is read.
const MAX_LIST_BYTES: usize = 16 << 20;

/// Where blocks take effect. As text it is `store`, `file:PATH`, `exec:PROGRAM` or `mesh-llm:URL`.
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
}

impl HostSetting {
    /// The same host, named so that it is found from any working folder. Fails if it is not there.
    pub(super) fn resolved(self) -> Result<Self> {
        let absolute = |path: &Path| std::path::absolute(path).map_err(Error::file(path));
        let host = match self {
            Self::File(path) => Self::File(file::checked(absolute(&path)?)?),
            Self::Exec(program) => Self::Exec(exec::checked(absolute(&program)?)?),
            Self::MeshLlm(url) => Self::MeshLlm(mesh_llm::checked(&url)?),
            Self::Store => Self::Store,
        };
        let survives = host.to_string().parse::<Self>()? == host;
        if survives { Ok(host) } else { Err(Error::invalid("a host's path must be UTF-8, with no space at its end")) }
    }

    /// Fails if this host could not make a block of that many days.
    pub(super) fn check_length(&self, days: Option<NonZeroU32>) -> Result<()> {
        match (self, days) {
            (Self::MeshLlm(_), Some(days)) if days != mesh_llm::DAYS => {
                Err(Error::invalid(format!("{}, so the rule's --block-days cannot be {days}", mesh_llm::LENGTHS)))
            }
            _ => Ok(()),
        }
    }

    /// The host, unless it is the log itself.
    pub(super) fn outside(&self) -> Option<Box<dyn Host>> {
        match self {
            Self::Store => None,
            Self::File(path) => Some(Box::new(file::BlockFile(path.clone()))),
            Self::Exec(program) => Some(Box::new(exec::Program(program.clone()))),
            Self::MeshLlm(url) => Some(Box::new(mesh_llm::MeshLlm::at(url))),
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
            _ if text.trim() == "store" => Ok(Self::Store),
            _ => Err(Error::invalid("a host is `store`, `file:PATH`, `exec:PROGRAM` or `mesh-llm:URL`")),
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
        }
    }
}

hindlog_wire::serde_as_text!(HostSetting);

/// One block of a host's list, under the name that this node would give its peer.
fn listed(peer: &str, block: Block) -> Result<(String, Block), HostError> {
    let name = clean_name(peer).map_err(|error| HostError::Unclear(format!("in its list, {error}")))?;
    Ok((name.into(), block))
}
