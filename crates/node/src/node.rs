//! The [`Node`] type. Each subject's module adds its own methods.

use std::path::Path;
use std::sync::{Arc, Mutex};

use hindlog_history::{Host, RefusalWait};
use hindlog_store::{Identity, Reader, Store};
use hindlog_verify::Progress;
use hindlog_wire::Timestamp;

use crate::clock::Clock;
use crate::folder::Location;
use crate::hosts::EmbeddedHost;
use crate::queue::ActionQueue;
use crate::settings::{LastSettings, Settings};
use crate::transport::Transport;
use crate::{Name, Result};

/// One store with its key and settings. Clone it or share it between threads: writes that arrive together share a
/// commit, and other processes may use the same store meanwhile.
///
/// | To | Call |
/// |---|---|
/// | Start or open a store | [`Node::init`], [`Node::open`] |
/// | Seal actions, and read them back | [`Node::record`], [`Node::list`], [`Node::show`] |
/// | Erase and prune | [`Node::erase`], [`Node::erase_selected`], [`Node::prune`] |
/// | Judge | [`Node::prepare_judgment`], [`Node::record_verdicts`], [`Node::ask_verdict`] |
/// | Read the History, and act on it | [`Node::counts`], [`Node::set_rule`], [`Node::route`], [`Node::block`] |
/// | Choose a rule, and explain it | [`Node::try_rule`], [`Node::pools`], [`Node::why`] |
/// | Sign and check | [`Node::checkpoint`], [`Node::status`], [`Node::verify`] |
/// | Copy and restore | [`Node::backup`], [`Node::resume`], [`Node::migrate`] |
/// | Work with one subject | [`Node::peers`], [`Node::grants`], [`Node::witnesses`], [`Node::deals`], [`Node::halo`] |
/// | Embed it | [`Node::with_host`], [`Node::with_clock`], [`Node::with_transport`] |
///
/// ```
/// use hindlog::{Init, Location, Node};
///
/// let folder = tempfile::tempdir()?;
/// let location = Location { store: folder.path().join("store"), state: folder.path().join("state") };
/// let node = Node::init(&location, Init::default())?;
///
/// node.block(&"provider-a".parse()?, None)?;
/// assert_eq!(node.route(["provider-a", "provider-b"])?, ["provider-b"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Node {
    pub(crate) store: Arc<Store>,
    pub(crate) location: Location,
    pub(crate) settings: Settings,
    pub(crate) last_settings: Arc<LastSettings>,
    /// The HMAC key of the commitments that must be equal for equal texts.
    pub(crate) secret: [u8; 32],
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) transport: Arc<dyn Transport>,
    pub(crate) embedded_host: Option<EmbeddedHost>,
    pub(crate) progress: Progress,
    /// The peers that the host recently refused to block, so that it is not asked again after every verdict.
    pub(crate) refusals: Arc<Mutex<RefusalWait>>,
    /// One clone seals another's actions, so only clones with the same clock share this.
    pub(crate) queue: Arc<ActionQueue>,
}

impl Node {
    /// Returns this node with another clock than the machine's.
    #[must_use]
    pub fn with_clock(self, clock: impl Clock + 'static) -> Self {
        Self { clock: Arc::new(clock), queue: Arc::default(), ..self }
    }

    /// Returns this node with another way to reach witnesses and a Mesh-LLM host.
    #[must_use]
    pub fn with_transport(self, transport: impl Transport + 'static) -> Self {
        Self { transport: Arc::new(transport), ..self }
    }

    /// Returns this node with the implementation of the host [`HostSetting::Embedded`](crate::HostSetting::Embedded)
    /// called `name`. Blocks take effect there once [`Node::set_host`] has chosen that host. A process that opens the
    /// store without this call can still read the blocks, and refuses to change them.
    #[must_use]
    pub fn with_host(self, name: Name, host: impl Host + Send + 'static) -> Self {
        Self { embedded_host: Some(EmbeddedHost::new(name, host)), ..self }
    }

    /// The log's id and public key.
    pub fn identity(&self) -> &Identity {
        self.store.identity()
    }

    /// The settings, as they were when the store was opened.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The store's folder.
    pub fn folder(&self) -> &Path {
        &self.location.store
    }

    /// The time by this node's clock.
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// Whether the database is a read-only replica, from which only public requests are answered.
    pub fn is_replica(&self) -> Result<bool> {
        Ok(self.store.is_replica()?)
    }

    /// Fails unless this store takes writes. A copy, a closed log, a replica and a read-only folder do not. A call
    /// that reads checks this before it seals any upkeep, so that reading works on those stores too.
    pub fn check_writes(&self) -> Result<()> {
        Ok(self.store.check_writes()?)
    }

    /// Runs `work` on one snapshot.
    pub(crate) fn read<T>(&self, work: impl FnOnce(&Reader<'_>) -> Result<T>) -> Result<T> {
        self.store.read(work)
    }
}
