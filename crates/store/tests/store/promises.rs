//! The store's promises, through its public calls.

use hindlog_evidence_layer::Link;
use hindlog_evidence_layer::capsule::{Capsule, compute_attestation};
use hindlog_evidence_layer::local_log::{Form, InclusionPath};
use hindlog_evidence_layer::wire::SigningKey;
use hindlog_store::{Order, Origin, PAGE_BYTES, Reader, Space, Store, StoreError, Table, Writer};

use crate::support::{Place, append, no_rows, now, seal};

on_both_backends!(
    records_are_signed_chained_across_padding_and_never_alike,
    padding_is_a_leaf_but_is_never_counted_found_or_linked_to,
    every_leaf_is_provable_under_every_later_checkpoint_and_the_chain_is_unbroken,
    an_old_copy_neither_writes_nor_takes_over,
    a_signed_log_is_not_started_again_nor_opened_with_another_key,
    a_moved_log_takes_no_more_writes_where_it_was,
    a_move_takes_along_what_is_written_and_revised_while_it_copies,
    an_old_copy_is_not_moved_over_a_log_that_has_signed_since,
    a_reader_keeps_its_snapshot_and_never_waits_for_a_writer,
    a_writer_reads_its_own_writes,
    threads_share_commits_and_a_failed_write_takes_nothing_else_with_it,
    scans_cross_pages_in_both_directions,
    a_page_ends_at_its_limit_in_bytes_and_the_scan_goes_on,
);

const ROWS: Space = Space::state("test");

fn records_are_signed_chained_across_padding_and_never_alike(place: &Place) {
    let store = place.create();
    let first = append(&store);
    store.checkpoint(now()).unwrap();
    let second = append(&store);
    let capsule = Capsule::check(second.value.clone()).unwrap();
    assert_eq!((second.seq, capsule.parent(), capsule.signer()), (33, Some(first.id), Some(store.identity().key)));
    assert_ne!(compute_attestation(&first.value)["store_nonce"], compute_attestation(&second.value)["store_nonce"]);
    assert_eq!(second.own_header()["committed_at"], "2027-01-04T12:34:00Z");
}

fn padding_is_a_leaf_but_is_never_counted_found_or_linked_to(place: &Place) {
    let store = place.create();
    append(&store);
    assert_eq!(store.checkpoint(now()).unwrap().unwrap().leaves, 32);
    let padding = store.read(|log| log.record(2)).unwrap();
    assert_eq!(padding.origin, Origin::Padding);
    assert_eq!(store.read(|log| log.records_within(32)).unwrap(), 1);
    assert_eq!(store.read(|log| log.find(padding.id)).unwrap(), None);
    let linked = store.write(|log| seal(log, vec![Link::cites(padding.id)]));
    assert!(matches!(linked, Err(StoreError::LinkToPadding(_))));
}

fn every_leaf_is_provable_under_every_later_checkpoint_and_the_chain_is_unbroken(place: &Place) {
    let store = place.create();
    for (count, hours) in [(1, 0), (40, 2), (32, 1)] {
        store.write(|log| (0..count).try_for_each(|_| seal(log, Vec::new()).map(drop))).unwrap();
        store.checkpoint(now().saturating_add_seconds(hours * 3600)).unwrap();
    }
    let check = |log: &Reader<'_>| {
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
        log.audit_rows()
    };
    store.read(check).unwrap();
}

fn an_old_copy_neither_writes_nor_takes_over(place: &Place) {
    let (store, copy) = (place.create(), place.beside());
    append(&store);
    store.back_up(copy.empty().write().unwrap(), &|_, _, _| ()).unwrap();
    store.checkpoint(now()).unwrap();

    let copy = copy.open();
    let refusals = [copy.checkpoint(now()).map(drop), copy.write(|log| seal(log, Vec::new()).map(drop))];
    assert!(refusals.iter().all(|refusal| matches!(refusal, Err(StoreError::Copy { .. }))), "{refusals:?}");
    assert!(matches!(copy.take_over(None, |_| Ok(())), Err(StoreError::WouldFork { signed: 32, held: 1 })));
}

fn a_signed_log_is_not_started_again_nor_opened_with_another_key(place: &Place) {
    let store = place.create();
    append(&store);
    store.checkpoint(now()).unwrap();
    let create = |backend| Store::create(backend, "log", store.signing_key().clone(), place.heads());
    assert!(matches!(create(place.beside().empty()), Err(StoreError::AlreadySigned)));
    assert!(matches!(create(place.backend()), Err(StoreError::Occupied)));
    let stranger = Store::open(place.backend(), SigningKey::from_seed([2; 32]), place.heads());
    assert!(matches!(stranger, Err(StoreError::WrongKey(_))));
}

fn a_moved_log_takes_no_more_writes_where_it_was(place: &Place) {
    let (store, target) = (place.create(), place.beside());
    let record = append(&store);
    // An earlier attempt that was cut off after its copy.
    store.back_up(target.empty().write().unwrap(), &|_, _, _| ()).unwrap();
    append(&store);
    let state = store.move_to(&*target.backend(), &mut no_rows, &|_, _, _| ()).unwrap();
    assert!(matches!(store.write(|log| seal(log, Vec::new())), Err(StoreError::Moved)));
    assert_eq!(append(&target.open()).seq, 3);
    assert_eq!(store.move_to(&*target.backend(), &mut no_rows, &|_, _, _| ()).unwrap(), state);
    assert_eq!(target.open().read(|log| log.find(record.id)).unwrap(), Some(record));
}

fn a_move_takes_along_what_is_written_and_revised_while_it_copies(place: &Place) {
    for revises in [false, true] {
        let place = place.elsewhere();
        let (store, target) = (place.create(), place.beside());
        let first = append(&store);
        store.write(|log| log.add_payloads(first.seq, b"kept")).unwrap();
        let late = std::cell::OnceCell::new();
        let write_meanwhile = |_, _, _| {
            late.get_or_init(|| {
                if revises {
                    store.write(|log| log.revise(|_| log.delete_payloads(1..=1))).unwrap();
                }
                store.write(|log| log.put(&ROWS.key(), b"late")).unwrap();
                (append(&store), store.checkpoint(now()).unwrap())
            });
        };
        store.move_to(&*target.empty(), &mut no_rows, &write_meanwhile).unwrap();
        let (record, anchor) = late.into_inner().unwrap();
        let check = |log: &Reader<'_>| {
            assert_eq!((log.find(record.id)?, log.last_anchor()?), (Some(record), anchor));
            assert_eq!((log.payloads(1)?.is_none(), log.get(&ROWS.key())?.unwrap()), (revises, b"late".into()));
            log.audit_rows()
        };
        target.open().read(check).unwrap();
    }
}

fn an_old_copy_is_not_moved_over_a_log_that_has_signed_since(place: &Place) {
    let (store, copy) = (place.create(), place.beside());
    // The checkpoint then needs no padding, so both have as many leaves.
    store.write(|log| (0..32).try_for_each(|_| seal(log, Vec::new()).map(drop))).unwrap();
    store.back_up(copy.empty().write().unwrap(), &|_, _, _| ()).unwrap();
    let signed = store.checkpoint(now()).unwrap();
    // On a machine that remembers nothing, the copy can be made the signer.
    let copy = Store::open(copy.backend(), store.signing_key().clone(), place.elsewhere().heads()).unwrap();
    copy.take_over(None, |_| Ok::<_, StoreError>(())).unwrap();
    assert!(matches!(copy.move_to(&*place.backend(), &mut no_rows, &|_, _, _| ()), Err(StoreError::Occupied)));
    assert_eq!(store.read(|log| log.last_anchor()).unwrap(), signed);
}

fn a_reader_keeps_its_snapshot_and_never_waits_for_a_writer(place: &Place) {
    let store = place.create();
    append(&store);
    let seen = store.read(|log| Ok::<_, StoreError>((append(&store).seq, log.leaves()?)));
    assert_eq!(seen.unwrap(), (2, 1));
    let seen = store.write(|log| Ok::<_, StoreError>((seal(log, Vec::new())?.seq, store.read(|log| log.leaves())?)));
    assert_eq!(seen.unwrap(), (3, 2));
}

fn a_writer_reads_its_own_writes(place: &Place) {
    let key = |number| ROWS.key().number(number);
    let work = |log: &mut Writer<'_>| {
        let record = seal(log, Vec::new())?;
        assert_eq!(log.find(record.id)?, Some(record));
        (0..4).try_for_each(|number| log.put(&key(number), b"old"))?;
        log.put(&key(1), b"new")?;
        assert_eq!(log.get(&key(1))?.unwrap(), b"new");
        log.delete(&key(3))?;
        assert_eq!((log.get(&key(3))?, log.last(&ROWS.key())?.unwrap().last_number()), (None, 2));
        Ok::<_, StoreError>(())
    };
    place.create().write(work).unwrap();
}

fn threads_share_commits_and_a_failed_write_takes_nothing_else_with_it(place: &Place) {
    let store = place.create();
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

fn scans_cross_pages_in_both_directions(place: &Place) {
    let store = place.create();
    let key = |name, number| ROWS.key().text(name).number(number);
    store
        .write(|log| (0..300).try_for_each(|n| ["a", "b", "c"].iter().try_for_each(|name| log.put(&key(name, n), &[]))))
        .unwrap();
    let numbers = |start, order| {
        let scan = |log: &Reader<'_>| {
            log.scan_from(&ROWS.key().text("b"), &key("b", start), order).map(|row| Ok(row?.last_number())).collect()
        };
        store.read::<Vec<u64>, StoreError>(scan).unwrap()
    };
    assert_eq!(numbers(7, Order::Ascending), Vec::from_iter(7..300));
    assert_eq!(numbers(255, Order::Descending), Vec::from_iter((0..=255).rev()));
}

fn a_page_ends_at_its_limit_in_bytes_and_the_scan_goes_on(place: &Place) {
    let store = place.create();
    let large = vec![7; PAGE_BYTES / 2];
    store
        .write(|log| (0..5).try_for_each(|number| log.put(&Space::private("large").key().number(number), &large)))
        .unwrap();
    for order in [Order::Ascending, Order::Descending] {
        assert_eq!(place.backend().read().unwrap().scan(Table::Private, b"", b"z", order, 100).unwrap().len(), 2);
    }
    assert_eq!(store.read(|log| Ok::<_, StoreError>(log.scan(&Space::private("large").key()).count())).unwrap(), 5);
}
