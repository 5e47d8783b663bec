//! A store's folder, whose database can be closed and opened again around a fork.

use std::fs::{self, File};
use std::path::{self, PathBuf};
use std::process;
use std::sync::{Mutex, MutexGuard, PoisonError};

use hindlog::{Error, Init, Location, Node};
use pyo3::prelude::*;

use crate::failure::{Failure, Result};
use crate::operations::Operation;

/// Every method releases the GIL while it works.
#[pyclass(frozen, weakref, module = "hindlog._native")]
pub struct Store {
    location: Location,
    /// The open node, with the id of the process that opened it.
    open: Mutex<Option<(Node, u32)>>,
}

#[pymethods]
impl Store {
    /// Opens the store in `folder`, and first makes one if the folder has none.
    #[new]
    fn new(py: Python<'_>, folder: Option<PathBuf>) -> Result<Self> {
        let open = || {
            // The program may change its working folder before the database is opened again.
            let absolute = |folder: PathBuf| path::absolute(&folder).map_err(Error::file(&folder));
            let found = Location::find(folder)?;
            let location = Location { store: absolute(found.store)?, state: absolute(found.state)? };
            let node = open_or_init(&location)?;
            Ok(Self { location, open: Mutex::new(Some((node, process::id()))) })
        };
        py.detach(open)
    }

    /// Runs one operation, and returns its reply as JSON.
    fn call(&self, py: Python<'_>, operation: &str, request: &[u8]) -> Result<String> {
        let operation: Operation =
            operation.parse().map_err(|_| Failure::InvalidInput(format!("there is no operation {operation:?}")))?;
        py.detach(|| operation.run(&self.node()?, request))
    }

    /// Closes the database. The next call opens it again.
    fn close(&self, py: Python<'_>) {
        py.detach(|| drop(self.lock().take()));
    }
}

impl Store {
    fn node(&self) -> Result<Node> {
        let mut open = self.lock();
        match &*open {
            Some((node, opener)) if *opener == process::id() => Ok(node.clone()),
            // A child inherits SQLite's record of its file locks without the locks, so its writes could be lost.
            Some(_) => Err(Failure::Refused(
                "this process was forked without Python's fork hooks while the store was open; open it after the fork"
                    .into(),
            )),
            None => {
                let node = Node::open(&self.location)?;
                *open = Some((node.clone(), process::id()));
                Ok(node)
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, Option<(Node, u32)>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn open_or_init(location: &Location) -> hindlog::Result<Node> {
    let folder = &location.store;
    if Location::is_store(folder) {
        return Node::open(location);
    }
    // A server's workers start together. One makes the store, and the others wait here until it is whole.
    fs::create_dir_all(folder).map_err(Error::file(folder))?;
    let turn = File::open(folder).map_err(Error::file(folder))?;
    turn.lock().map_err(Error::file(folder))?;
    if Location::is_store(folder) { Node::open(location) } else { Node::init(location, Init::default()) }
}
