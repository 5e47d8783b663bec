//! `embedded:NAME`: a host that the program which embeds the node implements.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use hindlog_history::{Applied, Block, Host, HostError, HostRequest};
use hindlog_wire::Timestamp;
use hindlog_wire::json::Value;

use crate::Name;

/// An embedded host, which all clones of a node share.
#[derive(Clone)]
pub(crate) struct EmbeddedHost {
    pub name: Name,
    /// `None` in a process that was not given the host.
    host: Option<Arc<Mutex<dyn Host + Send>>>,
}

impl EmbeddedHost {
    pub fn new(name: Name, host: impl Host + Send + 'static) -> Self {
        Self { name, host: Some(Arc::new(Mutex::new(host))) }
    }

    /// Stands in for a host that another program implements, and refuses every call.
    pub fn absent(name: Name) -> Self {
        Self { name, host: None }
    }

    fn call<T>(&self, call: impl FnOnce(&mut dyn Host) -> Result<T, HostError>) -> Result<T, HostError> {
        let absent = || HostError::Refused(format!("only the program that embeds {} can reach it", self.name));
        let host = self.host.as_ref().ok_or_else(absent)?;
        call(&mut *host.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Host for EmbeddedHost {
    fn list(&mut self, now: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        self.call(|host| host.list(now))
    }

    fn list_for(&mut self, peer: &str, now: Timestamp) -> Result<BTreeMap<String, Block>, HostError> {
        self.call(|host| host.list_for(peer, now))
    }

    fn block(&mut self, peer: &str, block: Block, reason: &Value, now: Timestamp) -> Result<Applied, HostError> {
        self.call(|host| host.block(peer, block, reason, now))
    }

    fn unblock(&mut self, peer: &str, now: Timestamp) -> Result<Applied, HostError> {
        self.call(|host| host.unblock(peer, now))
    }

    fn apply(&mut self, requests: &[HostRequest], now: Timestamp) -> Vec<Result<Applied, HostError>> {
        self.call(|host| Ok(host.apply(requests, now))).unwrap_or_else(|error| vec![Err(error); requests.len()])
    }

    fn lifted(&mut self) -> Result<BTreeMap<String, Block>, HostError> {
        self.call(|host| host.lifted())
    }

    fn covering(&self, block: Block, now: Timestamp) -> Block {
        self.call(|host| Ok(host.covering(block, now))).unwrap_or(block)
    }

    fn keeps_ends(&self) -> bool {
        self.call(|host| Ok(host.keeps_ends())) == Ok(true)
    }

    fn records_requesters(&self) -> bool {
        self.call(|host| Ok(host.records_requesters())) == Ok(true)
    }
}
