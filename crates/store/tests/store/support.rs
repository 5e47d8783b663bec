//! Somewhere to keep a log.

use std::sync::Arc;

use hindlog_evidence_layer::capsule::{ActionType, Builder, Producer};
use hindlog_evidence_layer::wire::{SigningKey, Timestamp};
use hindlog_evidence_layer::{Description, EpistemicType, Link};
use hindlog_store::{Backend, DatabaseUrl, Postgres, Record, RememberedHeads, Sqlite, Store, StoreError, Writer};
use tempfile::TempDir;

/// One database, and one machine's remembered heads.
pub struct Place {
    folder: Arc<TempDir>,
    server: Option<DatabaseUrl>,
    name: String,
}

impl Place {
    pub fn sqlite() -> Self {
        Self { folder: tempfile::tempdir().unwrap().into(), server: None, name: "first".into() }
    }

    pub fn postgres() -> Self {
        let url = std::env::var("HINDLOG_TEST_DATABASE").expect("HINDLOG_TEST_DATABASE names the server");
        Self { server: Some(url.parse().unwrap()), ..Self::sqlite() }.beside()
    }

    /// Another database of the same kind on the same machine.
    pub fn beside(&self) -> Self {
        Self { folder: self.folder.clone(), server: self.server.clone(), name: fastrand::u64(..).to_string() }
    }

    /// Another database of the same kind on another machine.
    pub fn elsewhere(&self) -> Self {
        Self { folder: Self::sqlite().folder, ..self.beside() }
    }

    /// Makes the database.
    pub fn empty(&self) -> Box<dyn Backend> {
        match &self.server {
            Some(url) => Box::new(Postgres::create(url, &self.name).unwrap().at_place(self.name.clone())),
            None => Box::new(Sqlite::create(&self.folder.path().join(&self.name)).unwrap()),
        }
    }

    pub fn backend(&self) -> Box<dyn Backend> {
        match &self.server {
            Some(url) => Box::new(Postgres::open(url, &self.name).unwrap().at_place(self.name.clone())),
            None => Box::new(Sqlite::open(&self.folder.path().join(&self.name))),
        }
    }

    pub fn heads(&self) -> RememberedHeads {
        RememberedHeads::in_folder(self.folder.path().join("heads"))
    }

    pub fn create(&self) -> Store {
        Store::create(self.empty(), "log", key(), self.heads()).unwrap()
    }

    pub fn open(&self) -> Store {
        Store::open(self.backend(), key(), self.heads()).unwrap()
    }
}

pub fn key() -> SigningKey {
    SigningKey::from_seed([1; 32])
}

pub fn now() -> Timestamp {
    "2027-01-04T12:34:56Z".parse().unwrap()
}

pub fn seal(log: &mut Writer<'_>, links: Vec<Link>) -> Result<Record, StoreError> {
    let producer = Producer { operator: "o".into(), developer: "d".into() };
    let about = Description::new("note", EpistemicType::ProducerClaim).with_links(links);
    log.seal(Builder::new(&producer, "a", ActionType::Fyi, now().floor_minute()), about, now())
}

pub fn append(store: &Store) -> Record {
    store.write(|log| seal(log, Vec::new())).unwrap()
}

/// The indexer of a layer that keeps no index rows.
pub fn no_rows(_: &Writer<'_>, _: &Record) -> Result<(), StoreError> {
    Ok(())
}
