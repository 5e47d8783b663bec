//! The store's promises, through its public calls.

use std::path::Path;

use hindlog_evidence_layer::capsule::{ActionType, Builder, Capsule, Producer, compute_attestation};
use hindlog_evidence_layer::local_log::{Form, InclusionPath};
use hindlog_evidence_layer::store::{Order, Origin, Record, RememberedHeads, Space, Sqlite, Store, StoreError, Writer};
use hindlog_evidence_layer::wire::{SigningKey, Timestamp};
use hindlog_evidence_layer::{Description, EpistemicType, Link};
use tempfile::TempDir;

const ROWS: Space = Space::state("test");

fn now() -> Timestamp {
    "2027-01-04T12:34:56Z".parse().unwrap()
}

fn heads(folder: &Path) -> RememberedHeads {
    RememberedHeads::in_folder(folder.join("heads"))
}

fn new_store() -> (TempDir, Store) {
    let folder = tempfile::tempdir().unwrap();
    let database = Box::new(Sqlite::create(&folder.path().join("log")).unwrap());
    let store = Store::create(database, "log", SigningKey::from_seed([1; 32]), heads(folder.path())).unwrap();
    (folder, store)
}

fn open(folder: &Path, file: &str, seed: u8) -> Result<Store, StoreError> {
    Store::open(Box::new(Sqlite::open(&folder.join(file))), SigningKey::from_seed([seed; 32]), heads(folder))
}

fn seal(log: &mut Writer<'_>, links: Vec<Link>) -> Result<Record, StoreError> {
    let producer = Producer { operator: "o".into(), developer: "d".into() };
    let about = Description::new("note", EpistemicType::ProducerClaim).with_links(links);
    log.seal(Builder::new(&producer, "a", ActionType::Fyi, now().floor_minute()), about, now())
}

fn append(store: &Store) -> Record {
    store.write(|log| seal(log, Vec::new())).unwrap()
}

#[test]
fn records_are_signed_chained_across_padding_and_never_alike() {
    let (_folder, store) = new_store();
    let first = append(&store);
    store.checkpoint(now()).unwrap();
    let second = append(&store);
    let capsule = Capsule::check(second.value.clone()).unwrap();
    assert_eq!((second.seq, capsule.parent(), capsule.signer()), (33, Some(first.id), Some(store.identity().key)));
    assert_ne!(compute_attestation(&first.value)["store_nonce"], compute_attestation(&second.value)["store_nonce"]);
    assert_eq!(second.own_header()["committed_at"], "2027-01-04T12:34:00Z");
}

#[test]
fn padding_is_a_leaf_but_is_never_counted_found_or_linked_to() {
    let (_folder, store) = new_store();
    append(&store);
    assert_eq!(store.checkpoint(now()).unwrap().unwrap().leaves, 32);
    let padding = store.read(|log| log.record(2)).unwrap();
    assert_eq!(padding.origin, Origin::Padding);
    assert_eq!(store.read(|log| log.records_within(32)).unwrap(), 1);
    assert_eq!(store.read(|log| log.find(padding.id)).unwrap(), None);
    let linked = store.write(|log| seal(log, vec![Link::cites(padding.id)]));
    assert!(matches!(linked, Err(StoreError::LinkToPadding(_))));
}

#[test]
fn every_leaf_is_provable_under_every_later_checkpoint_and_the_chain_is_unbroken() {
    let (_folder, store) = new_store();
    for (count, hours) in [(1, 0), (40, 2), (32, 1)] {
        store.write(|log| (0..count).try_for_each(|_| seal(log, Vec::new()).map(drop))).unwrap();
        store.checkpoint(now().saturating_add_seconds(hours * 3600)).unwrap();
    }
    let check = |log: &hindlog_evidence_layer::store::Reader<'_>| {
        let anchors: Vec<_> = log.anchors_covering(0).collect::<Result<_, _>>()?;
        assert_eq!(anchors.iter().map(|anchor| anchor.leaves).collect::<Vec<_>>(), [32, 96, 128]);
        assert_eq!(anchors[2].time, anchors[1].time, "a clock that steps back does not date a checkpoint back");
        for form in [Form::Draft02, Form::Legacy] {
            let chain: Vec<_> = anchors.iter().map(|anchor| log.checkpoint(anchor, form).unwrap()).collect();
            assert!(chain.windows(2).all(|pair| pair[1].follows(&pair[0]).is_ok()));
            for (checkpoint, seq) in chain.iter().flat_map(|c| (1..=c.size().leaves()).map(move |seq| (c, seq))) {
                let proof = InclusionPath::prove(log, checkpoint.size(), seq - 1).unwrap();
                assert_eq!(proof.verify(checkpoint.state(), &log.entry(seq)?.id), Ok(seq - 1));
            }
        }
        log.audit_checkpoints()
    };
    store.read(check).unwrap();
}

#[test]
fn an_old_copy_refuses_to_sign_however_it_has_grown() {
    let (folder, store) = new_store();
    append(&store);
    drop(store);
    std::fs::copy(folder.path().join("log"), folder.path().join("copy")).unwrap();
    open(folder.path(), "log", 1).unwrap().checkpoint(now()).unwrap();

    let copy = open(folder.path(), "copy", 1).unwrap();
    assert!(matches!(copy.checkpoint(now()), Err(StoreError::WouldFork { signed: 32, held: 1 })));
    copy.write(|log| (0..40).try_for_each(|_| seal(log, Vec::new()).map(drop))).unwrap();
    assert!(matches!(copy.checkpoint(now()), Err(StoreError::WouldFork { signed: 32, held: 41 })));
}

#[test]
fn a_signed_log_is_not_started_again_nor_opened_with_another_key() {
    let (folder, store) = new_store();
    append(&store);
    store.checkpoint(now()).unwrap();
    let empty = Box::new(Sqlite::create(&folder.path().join("again")).unwrap());
    let again = Store::create(empty, "log", SigningKey::from_seed([1; 32]), heads(folder.path()));
    assert!(matches!(again, Err(StoreError::AlreadySigned)));
    assert!(matches!(open(folder.path(), "log", 2), Err(StoreError::WrongKey(_))));
}

#[test]
fn threads_share_commits_and_a_failed_write_takes_nothing_else_with_it() {
    let (_folder, store) = new_store();
    let work = |fails: bool| {
        let write = |log: &mut Writer<'_>| {
            let record = seal(log, Vec::new())?;
            log.put(&ROWS.key().digest(record.id), &[])?;
            if fails { Err(StoreError::LogId) } else { Ok(record) }
        };
        (0..20).filter_map(|_| store.write(write).ok()).collect::<Vec<_>>()
    };
    let acknowledged: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..12).map(|index| scope.spawn(move || work(index % 3 == 0))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let totals = store.read(|log| Ok::<_, StoreError>((log.leaves()?, log.scan(&ROWS.key()).count())));
    assert_eq!((acknowledged.len(), totals.unwrap()), (160, (160, 160)));
    for record in acknowledged {
        assert_eq!(store.read(|log| log.find(record.id)).unwrap(), Some(record));
    }
}

#[test]
fn scans_cross_pages_in_both_directions() {
    let (_folder, store) = new_store();
    let key = |name, number| ROWS.key().text(name).number(number);
    store
        .write(|log| (0..300).try_for_each(|n| ["a", "b", "c"].iter().try_for_each(|name| log.put(&key(name, n), &[]))))
        .unwrap();
    let numbers = |start, order| {
        let scan = |log: &hindlog_evidence_layer::store::Reader<'_>| {
            log.scan_from(&ROWS.key().text("b"), &key("b", start), order).map(|row| Ok(row?.last_number())).collect()
        };
        store.read::<Vec<u64>, StoreError>(scan).unwrap()
    };
    assert_eq!(numbers(7, Order::Ascending), Vec::from_iter(7..300));
    assert_eq!(numbers(255, Order::Descending), Vec::from_iter((0..=255).rev()));
}
