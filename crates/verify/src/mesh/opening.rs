//! Opens each counted verdict: from the node's record to the signed verdict, and from that to its two halves.

use std::collections::HashMap;

use hindlog_capsule::Capsule;
use hindlog_history::{Source as Origin, Subject, Verdict, mesh};
use hindlog_wire::Digest;

use super::log::{Counted, OwnHalves, Provider};
use super::{Fault, HalfPlace, RefereeKeys, lines};
use crate::input::{InputError, Source};
use crate::progress::Progress;
use crate::report::VerifyFinding;

/// Finds each verdict's signed capsule, and verifies it. Like the plugin, it takes the first line that has the id.
pub(super) fn open_verdicts(
    verdicts: &mut [Counted],
    files: Vec<Source>,
    referees: &RefereeKeys,
    progress: &Progress,
    remarks: &mut Vec<VerifyFinding>,
) -> Result<(), InputError> {
    let mut wanted: HashMap<Digest, Vec<usize>> = HashMap::new();
    for (index, counted) in verdicts.iter().enumerate() {
        wanted.entry(counted.recorded.verdict_id).or_default().push(index);
    }
    let total = wanted.len();
    for file in files {
        lines::for_each(file, remarks, |_, line| {
            let id = line["verdict_capsule_id"].as_digest().ok_or("it has no `verdict_capsule_id`")?;
            let Some(indexes) = wanted.remove(&id) else { return Ok(()) };
            progress.step("verifying verdicts", (total - wanted.len()) as u64, Some(total as u64));
            let signed = Verdict::check(line["verdict_capsule"].clone()).map_err(Fault::Damaged);
            for index in indexes {
                let counted = &mut verdicts[index];
                let checked =
                    signed.as_ref().map_err(Fault::clone).and_then(|signed| compare(counted, signed, referees));
                if let Err(fault) = checked {
                    counted.fail(fault);
                }
            }
            Ok(())
        })?;
    }
    for index in wanted.into_values().flatten() {
        verdicts[index].fail(Fault::Missing);
    }
    Ok(())
}

/// Compares a signed verdict with the node's record of it, and its signer with the referee's key.
fn compare(counted: &mut Counted, signed: &Verdict, referees: &RefereeKeys) -> Result<(), Fault> {
    if !mesh::agrees(&counted.recorded, signed.facts()) {
        return Err(Fault::Differs);
    }
    let signer = signed.signer();
    let verdict = &mut counted.verdict;
    verdict.referee_key_id = Some(signer);
    let given = referees.get(&verdict.referee);
    let is_issued = verdict.source == Origin::Issued;
    if given.is_some_and(|given| !given.contains(&signer)) {
        return Err(Fault::WrongKey);
    }
    if is_issued && counted.recorder != Some(signer) {
        return Err(Fault::NotIssuedHere);
    }
    if verdict.judged.iter().any(|half| referees.get(&half.peer).is_some_and(|keys| keys.contains(&signer))) {
        return Err(Fault::RefereeIsAParty);
    }
    verdict.referee_key_known = is_issued || given.is_some();
    Ok(())
}

/// Finds the halves that the node keeps, and checks that each was served by the peer that its verdict names.
pub(super) fn open_halves(
    verdicts: &mut [Counted],
    own: OwnHalves,
    received: Option<Source>,
    keys: &RefereeKeys,
    progress: &Progress,
    remarks: &mut Vec<VerifyFinding>,
) -> Result<(), InputError> {
    // Each half that is not in the log, with the verdicts that cite it and its place in each.
    let mut wanted: HashMap<Digest, Vec<(usize, usize)>> = HashMap::new();
    for (index, counted) in verdicts.iter_mut().enumerate() {
        for side in 0..counted.verdict.judged.len() {
            let id = counted.verdict.judged[side].record;
            match own.providers.get(&id) {
                Some(provider) => attribute(counted, side, HalfPlace::Log, Ok(provider), keys),
                None => wanted.entry(id).or_default().push((index, side)),
            }
        }
    }
    let Some(file) = received.filter(|_| !wanted.is_empty()) else { return Ok(()) };
    let mut read = 0;
    lines::for_each(file, remarks, |_, line| {
        read += 1;
        progress.step("finding halves", read, None);
        let id = line["capsule_id"].as_digest().ok_or("it has no `capsule_id`")?;
        let Some(places) = wanted.remove(&id) else { return Ok(()) };
        let provider = Capsule::check(line).map_err(|cause| Fault::Half(id, cause)).and_then(|half| {
            Ok(Provider { node: mesh::served_by(half.value()).ok_or(Fault::NotAHalf(id))?.into(), key: half.signer() })
        });
        for (index, side) in places {
            attribute(&mut verdicts[index], side, HalfPlace::Received, provider.as_ref(), keys);
        }
        Ok(())
    })
}

fn attribute(
    counted: &mut Counted,
    side: usize,
    place: HalfPlace,
    provider: Result<&Provider, &Fault>,
    keys: &RefereeKeys,
) {
    let referee_key = counted.verdict.referee_key_id;
    let half = &mut counted.verdict.judged[side];
    half.held = Some(place);
    let subject = Subject { peer: half.peer.clone(), record: half.record };
    let check = || {
        let Provider { node, key } = provider.map_err(Fault::clone)?;
        subject.check_served_by(Some(node))?;
        // Anyone can sign a half that names another node.
        if keys.get(&subject.peer).is_some_and(|given| key.is_none_or(|key| !given.contains(&key))) {
            return Err(Fault::HalfOfAnotherKey(subject.record));
        }
        if key.is_some() && *key == referee_key { Err(Fault::RefereeIsAParty) } else { Ok(()) }
    };
    match check() {
        Ok(()) => half.key_known = keys.contains_key(&half.peer),
        Err(fault) => counted.fail(fault),
    }
}
