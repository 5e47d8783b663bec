//! Answering a request for a history card, and checking the card.

use anyhow::{Result, bail};
use evidence_request::envelope::Binding;
use hindlog::Answering;
use hindlog_benches::{Book, CARD_REQUEST, check_card};
use hindlog_evidence_request::{Encoding, Reply, RequestMessage, Trust, Verdict};

use crate::race::Job;
use crate::workload::{Workload, actions};

const CHECKPOINTS: u64 = 1000;

/// Both logs have the same leaves, key and times, so the two replies are the same bytes.
pub fn run(work: &Workload) -> Result<()> {
    let (_, node) = work.new_store("cards")?;
    let mut sizes = Vec::new();
    for _ in 0..CHECKPOINTS {
        node.record_all(actions(0..work.medium / CHECKPOINTS)?)?;
        sizes.extend(node.checkpoint()?.map(|cut| cut.leaves));
    }
    let (mut book, mut lines) = (Book::open(&work.folder("peer-cards")?)?, Vec::new());
    node.export_lines(hindlog::ClearNames::Refuse, |line| {
        lines.push(line.to_vec());
        true
    })?;
    for (leaves, line) in (1..).zip(lines) {
        book.append(&serde_json::from_slice(&line)?)?;
        if sizes.binary_search(&leaves).is_ok() {
            book.checkpoint(&work.peer_key)?;
        }
    }

    let (request, anchor) = (CARD_REQUEST.as_bytes(), book.anchor()?);
    let answer = || Ok(node.answer(request, Encoding::Json, Answering::Unattended)?.bytes);
    Job::new("Answer a card of 1,000 checkpoints", 4.0, 1)
        .race(|| book.answer(CARD_REQUEST, &anchor, &work.peer_key), answer)?;

    let (reply, trust) = (answer()?, Trust::keys([work.key.public()]));
    Job::new("Check that card (we also check its chain and proofs)", 3.0, 1).race(
        || check_card(&reply, Binding::Json, request, &work.peer_key.verifying_key()),
        || match Reply::read(&reply, Encoding::Json)
            .check(Some(&RequestMessage::read(request, Encoding::Json)), &trust)
            .verdict
        {
            Verdict::Verified(card) => Ok(card.checkpoints().count()),
            other => bail!("{other:?}"),
        },
    )
}
