//! No certificate or revocation list makes the checks of a PostgreSQL server panic, and none passes without a root.
//! Those checks are private to `hindlog-store`, so their files are compiled in here.
#![no_main]

#[path = "../../crates/store/src/postgres/tls/chain.rs"]
mod chain;
#[path = "../../crates/store/src/postgres/tls/host_name.rs"]
mod host_name;
#[path = "../../crates/store/src/postgres/tls/revocation.rs"]
mod revocation;
#[path = "../../crates/store/src/postgres/tls/signature.rs"]
mod signature;
#[path = "../../crates/store/src/postgres/tls/verifier.rs"]
mod verifier;

use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::{CertificateDer, UnixTime};
use verifier::{Trust, Verifier};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let certificate = CertificateDer::from(bytes.to_vec());
    let passes = |roots, revocations, host: &'static str| {
        let trust = Some(Trust { roots, revocations, checks_name: true });
        let verifier = Verifier { trust, algorithms: default_provider().signature_verification_algorithms };
        let sent = std::slice::from_ref(&certificate);
        verifier.verify_server_cert(&certificate, sent, &host.try_into().unwrap(), &[], UnixTime::now()).is_ok()
    };
    assert!(!passes(Vec::new(), None, "db.example"));
    // A certificate that is itself trusted gets past the signatures, to the checks of its extensions and names.
    passes(vec![certificate.clone()], None, "db.example");
    passes(vec![certificate.clone()], None, "127.0.0.1");
    passes(vec![certificate.clone()], Some(vec![bytes.to_vec().into()]), "db.example");
});
