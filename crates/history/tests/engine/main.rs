//! Tests of the gates, counts, rule and routing changes, with every record really sealed and read back.

mod acting;
mod ends;
mod fires;
mod gates;
mod records;
mod rule;
mod window;

use std::sync::LazyLock;

use hindlog_history::capsule::{Producer, Sealed};
use hindlog_history::evidence_layer::Header;
use hindlog_history::memory::Memory;
use hindlog_history::wire::json::Value;
use hindlog_history::wire::{Digest, SigningKey, Timestamp};
use hindlog_history::*;

const DAY: i64 = 86_400;
const NO_VERDICT: Option<&Verdict> = None;
static PRODUCER: LazyLock<Producer> = LazyLock::new(|| Producer { operator: "org".into(), developer: "test@1".into() });

fn key(owner: &str) -> SigningKey {
    SigningKey::from_seed(*Digest::of(owner).as_bytes())
}

fn about(peer: &str, record: &str) -> Subject {
    Subject { peer: peer.into(), record: Digest::of(record) }
}

fn rule(after: u32) -> Rule {
    Rule::new(after.try_into().unwrap())
}

fn days(days: u32) -> Option<Minutes> {
    Some(Minutes::days(days.try_into().unwrap()))
}

struct Node {
    key: SigningKey,
    memory: Memory,
    now: Timestamp,
    nonces: u32,
    /// The opening of the last record, if that record conceals anything.
    opening: Option<Value>,
}

impl Node {
    /// Creates a node that trusts itself, `r1` and `r2`.
    fn new(name: &str) -> Self {
        let now = "2027-01-04T12:00:30Z".parse().unwrap();
        let mut node = Self { key: key(name), memory: Memory::new([9; 32]), now, nonces: 0, opening: None };
        for referee in [name, "r1", "r2"] {
            node.trust(referee, referee, true);
        }
        node
    }

    fn occasion(&self) -> Occasion<'static> {
        Occasion { producer: &PRODUCER, provider: "test", now: self.now, position: self.memory.log_size() + 1 }
    }

    fn nonce(&mut self) -> [u8; 32] {
        self.nonces += 1;
        *Digest::of(self.nonces.to_string()).as_bytes()
    }

    fn seal(&mut self, mut draft: Draft, verdict: Option<&Verdict>) -> (Sealed, Fact) {
        Header::new("book", 1, self.now, draft.about.clone()).unwrap();
        let nonce = self.nonce();
        self.opening = draft.conceal(nonce.map(|byte| !byte)).unwrap();
        let record = draft.seal_without_header(&self.key, nonce, None).unwrap();
        assert!(is_private(record.value()) && !concealed::shows_names(record.value()));
        let fact = Fact::open(record.value(), self.opening.as_ref().unwrap_or(&Value::Null)).unwrap().unwrap();
        self.memory.note(&fact, verdict);
        (record, fact)
    }

    fn trust(&mut self, name: &str, owner: &str, trusted: bool) {
        let change = TrustChange { name: name.into(), key: key(owner).public(), trusted, url: None };
        assert_eq!(self.seal(change.draft(&self.occasion()), NO_VERDICT).1, Fact::Trust(change));
    }

    fn ask(&mut self, referee: &str, subjects: &[Subject]) -> SealedAsk {
        let ask = Ask::new(referee, self.memory.key_of(referee).unwrap().unwrap(), subjects, Some("m1")).unwrap();
        let (record, _) = self.seal(ask.draft(&self.occasion()), NO_VERDICT);
        let received =
            AskDocument::new(record.value().clone(), self.opening.clone(), Vec::new()).unwrap().ask().clone();
        assert_eq!(received, SealedAsk { id: record.id(), asker: self.key.public(), ask });
        received
    }

    fn signed_by(&mut self, owner: &str, ask: &SealedAsk, ruling: &str) -> Issued {
        let ruling = Ruling::parse(ruling, ask.ask.subjects()).unwrap();
        ask.issue(&ruling, &self.occasion(), &key(owner), self.nonce()).unwrap()
    }

    fn cite(&mut self, Issued { verdict, citation }: Issued) -> Digest {
        let (_, fact) = self.seal(citation.draft(&self.occasion()), Some(&verdict));
        assert_eq!(fact, Fact::Citation(citation));
        verdict.facts().verdict_id
    }

    fn take(&mut self, verdict: &Verdict) -> Digest {
        let verdict = Verdict::from_delivery(verdict.delivery()).unwrap();
        match receive(&self.memory, &verdict, self.now).unwrap() {
            Received::New(citation) => self.cite(Issued { verdict, citation: *citation }),
            other => panic!("{other:?}"),
        }
    }

    /// `referee` is asked about a new record of `peer`, and delivers `ruling`.
    fn judged(&mut self, referee: &str, peer: &str, ruling: &str) -> Digest {
        let ask = self.ask(referee, &[about(peer, &self.memory.log_size().to_string())]);
        let issued = self.signed_by(referee, &ask, ruling);
        self.take(&issued.verdict)
    }

    fn counts(&self) -> Counts {
        Counts::read(&self.memory, self.memory.peers(), Period::default(), self.memory.log_size()).unwrap()
    }

    fn assess(&self, rule: &Rule, peer: &str) -> Assessment {
        rule.assess(&self.memory, peer, self.now).unwrap()
    }

    fn wait(&mut self, seconds: i64) {
        self.now = self.now.saturating_add_seconds(seconds);
    }
}
