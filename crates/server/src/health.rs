//! The node's status, as `/health`, `/metrics` and the alerts share it.

use std::sync::{Arc, Mutex, PoisonError};

use hindlog::{Node, Problem, Status};

use crate::cached::Cached;

/// One reading of the status.
pub(crate) struct Reading {
    /// `None` if the store could not be read.
    pub status: Option<Status>,
    pub problems: Vec<Problem>,
}

pub(crate) struct Health {
    reading: Cached<Reading>,
    latest: Mutex<Vec<Problem>>,
}

impl Health {
    pub fn new() -> Self {
        Self { reading: Cached::new(), latest: Mutex::default() }
    }

    /// Reads the status, unless that was done a moment ago. It may wait for a slow host.
    pub fn current(&self, node: &Node) -> Arc<Reading> {
        self.reading.get(|| {
            // Every command, `status` too, fails while the settings cannot be read.
            let status = node.current_settings().and_then(|_| node.status());
            let problems = status.as_ref().map_or_else(|error| vec![Problem::stuck(error)], Status::problems);
            self.latest.lock().unwrap_or_else(PoisonError::into_inner).clone_from(&problems);
            Reading { status: status.ok(), problems }
        })
    }

    /// The problems that the last reading found. It never waits for a reading.
    pub fn latest_problems(&self) -> Vec<Problem> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
