//! Any request gets a signed reply that answers it, and no reply makes the checker panic.
#![no_main]

use std::sync::LazyLock;

use hindlog_evidence_request::{Access, Encoding, MemoryLog, Reply, RequestMessage, Responder, Trust, Verdict};
use hindlog_wire::{SigningKey, Timestamp};

static KEY: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::from_seed([7; 32]));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut log = MemoryLog::new("log");
    log.append("record");
    log.cut(&KEY, Timestamp::EPOCH).unwrap();
    for encoding in [Encoding::Json, Encoding::Cbor] {
        let _ = Reply::read(bytes, encoding).check(None, &Trust::nobody());
        let reply = Responder::new(KEY.clone())
            .respond(bytes, encoding, &log, Access::STRANGER, None, Timestamp::EPOCH)
            .unwrap();
        let report = Reply::read(&reply.bytes, encoding)
            .check(Some(&RequestMessage::read(bytes, encoding)), &Trust::keys([KEY.public()]));
        assert!(matches!(report.verdict, Verdict::Verified(_) | Verdict::Refused(_)), "{report:?}");
    }
});
