//! Failures behind the backend trait, drawn from a seed. `HINDLOG_TEST_ROUNDS` sets how many seeds are run.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use hindlog_evidence_layer::local_log::{Checkpoint, Form};
use hindlog_store::{Backend, BackendError, Order, Reader, Record, Row, Store, StoreError, Table, Transaction};

use crate::support::{Place, append, key, now, seal};

on_both_backends!(
    nothing_acknowledged_is_lost_and_no_fork_is_signed_whatever_fails,
    after_a_failed_sync_a_handle_acknowledges_and_signs_nothing_more,
);

/// How a call goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    /// It fails, and has no effect: a full disk, or a crash before the sync.
    Lost,
    /// It has its effect, and is reported as failed: a crash after the sync, or a dropped reply.
    Stored,
    /// As `Stored`, reported as a failed sync.
    Unsynced,
}

/// Says, for each call in turn, whether it goes wrong. It is told whether the call is a commit.
type Plan = Arc<Mutex<dyn FnMut(bool) -> Option<Fault> + Send>>;

struct Faulty<T> {
    inner: T,
    plan: Plan,
}

fn attempt<T>(plan: &Plan, is_commit: bool, call: impl FnOnce() -> Result<T, BackendError>) -> Result<T, BackendError> {
    let fault = plan.lock().unwrap()(is_commit);
    match fault {
        None => call(),
        Some(Fault::Lost) => Err(BackendError::failed("injected")),
        Some(Fault::Stored) => call().and(Err(BackendError::failed("injected"))),
        Some(Fault::Unsynced) => call().and(Err(BackendError::SyncFailed("injected".into()))),
    }
}

impl Backend for Faulty<Box<dyn Backend>> {
    fn read(&self) -> Result<Box<dyn Transaction + Send>, BackendError> {
        Ok(Box::new(Faulty { inner: attempt(&self.plan, false, || self.inner.read())?, plan: self.plan.clone() }))
    }

    fn write(&self) -> Result<Box<dyn Transaction + Send>, BackendError> {
        Ok(Box::new(Faulty { inner: attempt(&self.plan, false, || self.inner.write())?, plan: self.plan.clone() }))
    }

    fn site(&self) -> &dyn hindlog_store::Site {
        self.inner.site()
    }

    fn try_lease(&self) -> Result<Option<hindlog_store::Lease>, BackendError> {
        self.inner.try_lease()
    }
}

macro_rules! may_fail {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $type),*) -> Result<$result, BackendError> {
            attempt(&self.plan, false, || self.inner.$name($($argument),*))
        }
    )*};
}

impl Transaction for Faulty<Box<dyn Transaction + Send>> {
    may_fail! {
        fn last_seq() -> u64;
        fn get(table: Table, key: &[u8]) -> Option<Vec<u8>>;
        fn scan(table: Table, from: &[u8], to: &[u8], order: Order, limit: usize) -> Vec<Row>;
        fn insert(table: Table, key: &[u8], value: &[u8]) -> ();
        fn remove(table: Table, key: &[u8]) -> ();
        fn put(table: Table, key: &[u8], value: &[u8]) -> ();
        fn delete(table: Table, from: &[u8], to: &[u8]) -> ();
        fn instance() -> Option<String>;
        fn savepoint() -> ();
        fn end_savepoint(keep: bool) -> ();
    }

    fn commit(self: Box<Self>) -> Result<(), BackendError> {
        attempt(&self.plan.clone(), true, || self.inner.commit())
    }
}

fn open_with(place: &Place, plan: &Plan) -> Result<Store, StoreError> {
    Store::open(Box::new(Faulty { inner: place.backend(), plan: plan.clone() }), key(), place.heads())
}

/// With the faults lifted: each acknowledged record is in its place, the tree and indexes follow from the records,
/// each released checkpoint is one of a single chain over this log, and the log goes on.
fn assert_sound(place: &Place, acknowledged: &[Record], released: &[Vec<u8>]) {
    let store = place.open();
    let check = |log: &Reader<'_>| {
        for record in acknowledged {
            assert_eq!(&log.record(record.seq)?, record);
        }
        let chain: Vec<Checkpoint> =
            log.anchors_covering(0).map(|a| log.checkpoint(&a?, Form::Legacy)).collect::<Result<_, _>>()?;
        assert!(chain.windows(2).all(|pair| pair[1].follows(&pair[0]).is_ok()));
        assert!(chain.iter().all(|signed| log.peaks(signed.size().leaves()).unwrap() == *signed.state()));
        assert!(released.iter().all(|statement| chain.iter().any(|signed| signed.bytes() == statement)));
        log.audit_rows()?;
        store.audit_indexes(log, &*hindlog_store::Scratch::new()?.begin()?, &mut |_, _| Ok(()))
    };
    store.read::<_, StoreError>(check).unwrap();
    let seq = append(&store).seq;
    assert!(store.checkpoint(now()).unwrap().unwrap().leaves >= seq);
}

fn nothing_acknowledged_is_lost_and_no_fork_is_signed_whatever_fails(place: &Place) {
    let seeds = std::env::var("HINDLOG_TEST_ROUNDS").map_or(12, |rounds| rounds.parse().unwrap());
    let (mut failures, mut successes) = (0, 0);
    for seed in 0..seeds {
        println!("seed {seed}");
        let (place, mut steps) = (place.elsewhere(), Rng::with_seed(seed));
        drop(place.create());
        let mut dice = steps.fork();
        let plan: Plan = Arc::new(Mutex::new(move |is_commit| {
            let faults = [Fault::Lost, Fault::Stored, Fault::Unsynced];
            dice.choice(faults).filter(|_| dice.u32(..if is_commit { 4 } else { 120 }) == 0)
        }));
        // Two handles, as two processes would have. Opening one again is recovery, and can fail too.
        let mut handles = [None::<Store>, None];
        let (mut acknowledged, mut released) = (Vec::new(), Vec::new());
        for _ in 0..30 {
            let handle = &mut handles[steps.usize(..2)];
            let result = match (&handle, steps.u32(..10)) {
                (None, _) | (_, 0) => open_with(&place, &plan).map(|store| *handle = Some(store)),
                (Some(store), 1) => store.reindex(&mut |_, _| Ok(()), &|_, _, _| ()).map(drop),
                (Some(store), 2..=4) => {
                    store.checkpoint(now()).map(|cut| released.extend(cut.map(|cut| cut.statement)))
                }
                (Some(store), count) => store
                    .write(|log| (4..count).map(|_| seal(log, Vec::new())).collect::<Result<Vec<_>, _>>())
                    .map(|records| acknowledged.extend(records)),
            };
            *if result.is_ok() { &mut successes } else { &mut failures } += 1;
        }
        assert_sound(&place, &acknowledged, &released);
    }
    assert!(failures > seeds && successes > seeds, "{failures} failures, {successes} successes");
}

fn after_a_failed_sync_a_handle_acknowledges_and_signs_nothing_more(place: &Place) {
    let first = append(&place.create());
    let mut faults = [Fault::Lost, Fault::Unsynced].into_iter();
    let plan: Plan = Arc::new(Mutex::new(move |is_commit| if is_commit { faults.next() } else { None }));
    let store = open_with(place, &plan).unwrap();
    let write = || store.write(|log| seal(log, Vec::new()));
    assert!(matches!(write(), Err(StoreError::Backend(BackendError::Failed(_)))));
    assert!(matches!(write(), Err(StoreError::Backend(BackendError::SyncFailed(_)))), "a full disk does not halt it");
    assert!(matches!(write(), Err(StoreError::Halted(_))));
    assert!(matches!(store.checkpoint(now()), Err(StoreError::Halted(_))));
    assert_sound(place, &[first], &[]);
}
