//! Digests, times, strict JSON and CBOR, Ed25519 and COSE_Sign1 for signed logs.
