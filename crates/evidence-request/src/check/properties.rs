//! The interop profile's checks of a message (its §7), each reported on its own.

use hindlog_wire::json::Value;
use hindlog_wire::{Digest, PublicKey};

use super::inclusion::anchor_inclusion;
use super::status::{Property, Status, Statuses};
use super::trust::Trust;
use crate::envelope::{self, material_listing};
use crate::member::whole_seconds;
use crate::reply::Opaque;
use crate::{Coverage, MessageType, Profile, Reason, Reply, RequestMessage, refusal, signed};

impl Reply {
    /// Returns the key that the message names, if the message's signature verifies under that key.
    pub fn signer(&self) -> Option<PublicKey> {
        let (key_name, names) = self.signing_rule()?;
        signed::signer(&self.members, key_name, &signed::pick(&self.members, names)).filter(|_| !self.ambiguous)
    }

    fn signing_rule(&self) -> Option<(&'static str, &'static [&'static str])> {
        match self.message_type() {
            MessageType::Envelope => Some(("responder", &envelope::SIGNED_MEMBERS)),
            MessageType::Refusal => Some(("key_id", &refusal::SIGNED_MEMBERS)),
            MessageType::ReceivedAndFailed | MessageType::NotAResponse => None,
        }
    }
}

/// A reply, together with the request and the keys that it is checked against.
pub(crate) struct Inspection<'a> {
    pub reply: &'a Reply,
    pub request: Option<&'a RequestMessage>,
    pub trust: &'a Trust,
    pub signer: Option<PublicKey>,
}

impl Inspection<'_> {
    pub fn refusal(&self) -> Statuses<Property> {
        let members = &self.reply.members;
        let whole = refusal::SIGNED_MEMBERS.iter().all(|name| members.contains(name));
        let reason = members["reason"].parsed::<Reason>();
        // A refusal names no profile, so the request's profile applies. Without a request, any profile is accepted.
        let asked = self.request.map(|request| self.implemented(request.profile_name()).unwrap_or(Profile::V0));
        let profiles = asked.as_ref().map_or(&self.trust.profiles[..], std::slice::from_ref);
        let registered = reason.is_some_and(|reason| profiles.iter().any(|&profile| reason.is_registered(profile)));
        Statuses(vec![
            (Property::RefusalSignature, self.signature("key_id", whole)),
            (Property::ResponderTrust, self.responder_trust("key_id")),
            (Property::ResponderKeyCurrent, Status::NotChecked),
            (Property::RequestBinding, self.request_binding()),
            (Property::ReasonRegistered, registered.into()),
            (Property::IssuedAtForm, self.issued_at_form()),
        ])
    }

    pub fn envelope(&self) -> Statuses<Property> {
        let version = self.profile_version();
        let mut statuses = Statuses(vec![(Property::ProfileVersion, version)]);
        let mut add = |property, check: &dyn Fn(&Statuses<Property>) -> Status| {
            let status = if version == Status::Pass { check(&statuses) } else { Status::NotChecked };
            statuses.0.push((property, status));
        };
        add(Property::EnvelopeSignature, &|_| self.signature("responder", true));
        add(Property::ResponderTrust, &|_| self.responder_trust("responder"));
        add(Property::ResponderKeyCurrent, &|_| Status::NotChecked);
        add(Property::IssuedAtForm, &|_| self.issued_at_form());
        add(Property::RequestBinding, &|_| self.request_binding());
        add(Property::SubjectBinding, &|_| self.subject_binding());
        add(Property::ArtifactDigest, &|_| self.artifact_digest());
        add(Property::VerificationBinding, &|_| self.verification_binding());
        add(Property::AnchorMatch, &|_| self.anchor_match());
        add(Property::AnchorInclusion, &|so_far| anchor_inclusion(self.reply, so_far, self.trust));
        statuses
    }

    fn implemented(&self, name: Option<&str>) -> Option<Profile> {
        name?.parse().ok().filter(|profile| self.trust.profiles.contains(profile))
    }

    fn member(&self, name: &str, passes: impl FnOnce(&Value) -> bool) -> Status {
        self.reply.members.get(name).map_or(Status::NotPresent, |value| passes(value).into())
    }

    /// Runs `check` on the request's members. The result is `NOT_CHECKED` without a request, and `FAIL` if the request
    /// is not a map.
    fn against_request(&self, check: impl FnOnce(&hindlog_wire::json::Object) -> Status) -> Status {
        let Some(request) = self.request else { return Status::NotChecked };
        request.members().map_or(Status::Fail, check)
    }

    fn profile_version(&self) -> Status {
        let named = self.reply.members["profile"].as_str();
        let asked = |_: &Value| named.is_some() && self.request.is_none_or(|request| request.profile_name() == named);
        match self.member("profile", asked) {
            Status::Pass if self.implemented(named).is_none() => Status::NotChecked,
            status => status,
        }
    }

    fn signature(&self, key_name: &str, whole: bool) -> Status {
        let present = self.reply.members.contains(key_name) && self.reply.members.contains("sig");
        if present { (whole && self.signer.is_some()).into() } else { Status::NotPresent }
    }

    fn responder_trust(&self, key_name: &str) -> Status {
        let Some(trusted) = self.trust.responders() else { return Status::NotChecked };
        self.member(key_name, |key| key.parsed().is_some_and(|key| trusted.contains(&key)))
    }

    fn issued_at_form(&self) -> Status {
        self.member("issued_at", |time| whole_seconds(time).is_some())
    }

    fn request_binding(&self) -> Status {
        let Some(request) = self.request else { return Status::NotChecked };
        self.member("request_digest", |digest| digest.as_digest() == Some(request.digest()))
    }

    fn subject_binding(&self) -> Status {
        self.against_request(|asked| {
            let same = |name| self.reply.members.get(name) == asked.get(name);
            self.member("subject", |_| same("subject") && same("derivation"))
        })
    }

    fn artifact_digest(&self) -> Status {
        match &self.reply.artifact {
            Opaque::Absent => Status::NotPresent,
            Opaque::Malformed => Status::Fail,
            Opaque::Present(bytes) => {
                self.member("artifact_digest", |named| named.as_digest() == Some(Digest::of(bytes)))
            }
        }
    }

    fn verification_binding(&self) -> Status {
        match (material_listing(&self.reply.members), &self.reply.material) {
            (_, Opaque::Absent) if !self.reply.members.contains("verification") => Status::NotPresent,
            (Some(listing), Opaque::Present(items)) if !items.is_empty() => {
                listing.iter().map(|(_, digest)| *digest).eq(items.iter().map(Digest::of)).into()
            }
            _ => Status::Fail,
        }
    }

    fn anchor_match(&self) -> Status {
        self.against_request(|asked| {
            let anchor = &self.reply.members["anchor"];
            let coverage = &asked["coverage"];
            let Some(digest) = anchor.get("digest") else { return Status::NotPresent };
            if let Some(pin) = coverage.get("expected_pin") {
                return (digest == pin).into();
            }
            let Some(freshness) = anchor.get("freshness") else { return Status::NotPresent };
            let met = match Coverage::floor(&coverage["min_freshness"]) {
                Some(Coverage::MinLeaves(floor)) => freshness.as_u64().is_some_and(|size| size >= floor),
                Some(Coverage::MinTime(floor)) => whole_seconds(freshness).is_some_and(|time| time >= floor),
                _ => false,
            };
            (met && digest.as_digest().is_some()).into()
        })
    }
}
