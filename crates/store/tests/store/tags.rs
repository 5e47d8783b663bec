//! Finding leaves by tag and time, and keeping that right through pruning and rebuilding.

use fastrand::Rng;
use hindlog_evidence_layer::capsule::{ActionType, Builder, Producer};
use hindlog_evidence_layer::wire::Timestamp;
use hindlog_evidence_layer::{Description, EpistemicType};
use hindlog_store::{Order, Origin, Query, Reader, Record, Scratch, Store, StoreError, Tag, Writer};

use crate::support::{Place, now};

on_both_backends!(
    a_query_finds_what_a_look_at_every_leaf_finds,
    what_is_pruned_during_a_rebuild_stays_out_of_the_new_indexes,
    payloads_of_any_length_come_back_whole,
);

/// A record has the tag of each of these numbers that divides its position.
const DIVISORS: [u64; 4] = [1, 2, 7, 300];

fn tag(divisor: u64) -> Tag {
    Tag::of("multiple of", &divisor.to_string())
}

fn tags_at(seq: u64) -> Vec<Tag> {
    DIVISORS.into_iter().filter(|divisor| seq.is_multiple_of(*divisor)).map(tag).collect()
}

fn index(log: &Writer<'_>, record: &Record) -> Result<(), StoreError> {
    if record.origin == Origin::Own { log.tag(record.seq, &tags_at(record.seq)) } else { Ok(()) }
}

fn fill(store: &Store, times: impl IntoIterator<Item = Timestamp>) {
    let producer = Producer { operator: "o".into(), developer: "d".into() };
    let seal = |log: &mut Writer<'_>, time: Timestamp| {
        let capsule = Builder::new(&producer, "a", ActionType::Fyi, time.floor_minute());
        let record = log.seal(capsule, Description::new("note", EpistemicType::ProducerClaim), time)?;
        index(log, &record)
    };
    store.write(|log| times.into_iter().try_for_each(|time| seal(log, time))).unwrap();
}

fn prune(store: &Store, seqs: &[u64]) {
    let untagged = Vec::from_iter(seqs.iter().map(|seq| (*seq, tags_at(*seq))));
    store.write(|log| log.revise(|index| index.untag(&untagged)).and_then(|()| log.prune(seqs))).unwrap();
}

fn audit(store: &Store) {
    store.read(|log| store.audit_indexes(log, &*Scratch::new()?.begin()?, &mut index)).unwrap();
}

fn a_query_finds_what_a_look_at_every_leaf_finds(place: &Place) {
    let (store, mut dice) = (place.create(), Rng::with_seed(2));
    let at = |minutes: i64| now().saturating_add_seconds(minutes * 60);
    // The clock steps back once, and jumps ahead for one record.
    fill(&store, (0..500).chain(100..300).chain([90_000]).map(at));
    store.checkpoint(at(300)).unwrap();
    fill(&store, (300..700).map(at));
    prune(&store, &Vec::from_iter((200..620).filter(|seq| seq % 5 != 0)));

    let check = |log: &Reader<'_>| {
        let all = log.leaves_at(&Vec::from_iter(1..=log.leaves()?))?;
        let mut matches = 0;
        for _ in 0..150 {
            let divisors = Vec::from_iter(DIVISORS.into_iter().filter(|_| dice.u8(..3) == 0));
            let [since, before] = [(); 2].map(|()| dice.bool().then(|| at(dice.i64(-10..800))));
            let positions = if dice.bool() { 1..=u64::MAX } else { dice.u64(..700)..=dice.u64(..1300) };
            let mut wanted = Vec::new();
            for leaf in all.iter().filter(|leaf| positions.contains(&leaf.seq)) {
                let is_tagged = divisors.iter().all(|divisor| leaf.origin == Origin::Own && leaf.seq % divisor == 0);
                if is_tagged && since.is_none_or(|since| leaf.time >= since) && before.is_none_or(|end| leaf.time < end)
                {
                    wanted.push(leaf.seq);
                }
            }
            matches += wanted.len();
            let query = Query { tags: divisors.into_iter().map(tag).collect(), since, before, positions };
            for order in [Order::Ascending, Order::Descending] {
                assert_eq!(log.select(query.clone(), order)?.collect::<Result<Vec<_>, _>>()?, wanted, "{query:?}");
                wanted.reverse();
            }
        }
        assert!(matches > 5000, "{matches}");
        Ok::<_, StoreError>(())
    };
    store.read(check).unwrap();
    audit(&store);
}

fn what_is_pruned_during_a_rebuild_stays_out_of_the_new_indexes(place: &Place) {
    let store = place.create();
    fill(&store, [now(); 600]);
    store.checkpoint(now()).unwrap();
    // The slow record ends a piece, and the failure then interrupts the rebuild.
    let mut interrupted = |log: &Writer<'_>, record: &Record| {
        match record.seq {
            300 => std::thread::sleep(std::time::Duration::from_millis(100)),
            301 => return Err(StoreError::LogId),
            _ => {}
        }
        index(log, record)
    };
    assert!(store.reindex(&mut interrupted, &|_, _, _| ()).is_err());
    audit(&store);
    prune(&store, &[14, 290, 500]);
    fill(&store, [now(); 10]);

    let mut first = None;
    let mut resumed = |log: &Writer<'_>, record: &Record| {
        first.get_or_insert(record.seq);
        index(log, record)
    };
    assert_eq!(store.reindex(&mut resumed, &|_, _, _| ()).unwrap(), 618);
    assert_eq!(first, Some(301));
    audit(&store);
    assert!(matches!(store.write(|log| log.prune(&[618])), Err(StoreError::NotPrunable(618))));
}

fn payloads_of_any_length_come_back_whole(place: &Place) {
    let (store, mut dice) = (place.create(), Rng::with_seed(3));
    let payloads = [0, 1, 990, 5000, 3_000_000].map(|length| Vec::from_iter((0..length).map(|_| dice.u8(..))));
    store.write(|log| (1..).zip(&payloads).try_for_each(|(seq, payload)| log.add_payloads(seq, payload))).unwrap();
    store.write(|log| log.delete_payloads(3..=3)).unwrap();
    for (seq, payload) in (1..).zip(payloads) {
        assert!(store.read(|log| log.payloads(seq)).unwrap() == (seq != 3).then_some(payload), "{seq}");
    }
    assert_eq!(store.read(|log| log.with_payloads(2).collect::<Result<Vec<_>, _>>()).unwrap(), [2, 4, 5]);
}
