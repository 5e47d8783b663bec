//! Any bytes come back from the store as they went in. A stranger's store can hold any compressed row with a right
//! checksum, and reading that does not panic.
#![no_main]

use std::sync::LazyLock;

use hindlog_store::{Backend, RememberedHeads, Sqlite, Store, StoreError, Table};
use hindlog_wire::SigningKey;
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
static STORE: LazyLock<Store> = LazyLock::new(|| {
    let database = Box::new(Sqlite::create(&FOLDER.path().join("log.sqlite")).unwrap());
    let heads = RememberedHeads::in_folder(FOLDER.path().join("heads"));
    Store::create(database, "log", SigningKey::from_seed([7; 32]), heads).unwrap()
});
static ROWS: LazyLock<Sqlite> = LazyLock::new(|| Sqlite::open(&FOLDER.path().join("log.sqlite")));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    STORE.write(|log| log.put_values(1, bytes)).unwrap();

    let key = 2_u64.to_be_bytes();
    let packed = zstd::bulk::compress(bytes, 1).unwrap();
    let checksum = crc32fast::hash(&[&key[..], &packed].concat()).to_be_bytes();
    let rows = ROWS.write().unwrap();
    rows.put(Table::Values, &key, &[&packed[..], &checksum].concat()).unwrap();
    rows.commit().unwrap();

    assert_eq!(STORE.read(|log| log.values(1)).unwrap().as_deref(), Some(bytes));
    assert!(matches!(STORE.read(|log| log.values(2)), Ok(Some(_)) | Err(StoreError::Damaged(_))));
});
