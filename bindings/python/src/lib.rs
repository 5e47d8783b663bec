//! The native half of the Python package. Requests and replies cross as JSON, in the forms that the HTTP API has, so
//! the Python half treats a store and a server alike.

mod failure;
mod operations;
mod request;
mod share;
mod store;

use std::path::PathBuf;

use hindlog::transport::Url;
use hindlog::{Name, history};
use pyo3::exceptions::PyImportError;
use pyo3::prelude::*;

use crate::failure::Result;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    // Python's logger for a target is looked up each time, so that a program can set logging up after this import.
    let warnings = pyo3_log::Logger::new(module.py(), pyo3_log::Caching::Nothing)?
        .filter(log::LevelFilter::Off)
        .filter_target("hindlog".into(), log::LevelFilter::Warn)
        .filter_target("hindlog_store".into(), log::LevelFilter::Warn);
    warnings.install().map_err(|error| PyImportError::new_err(error.to_string()))?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<store::Store>()?;
    module.add_function(wrap_pyfunction!(verify, module)?)?;
    module.add_function(wrap_pyfunction!(fold_name, module)?)?;
    module.add_function(wrap_pyfunction!(is_private_route, module)?)
}

/// Checks a file or a folder of evidence, and returns the report as JSON.
#[pyfunction]
fn verify(py: Python<'_>, path: PathBuf, request: &[u8]) -> Result<String> {
    py.detach(|| operations::verify(request, |options| hindlog::verify::path(&path, options)))
}

/// Returns the form in which two spellings of one peer's name are equal.
#[pyfunction]
fn fold_name(name: &str) -> String {
    match Name::captured(name) {
        Ok(name) => history::fold_name(&name),
        Err(_) => name.into(),
    }
}

/// Whether nobody on the network can read what is sent to this address.
#[pyfunction]
fn is_private_route(url: &str) -> Result<bool> {
    let url: Url = url.parse()?;
    Ok(url.is_https() || url.is_loopback())
}
