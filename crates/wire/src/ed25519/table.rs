//! Strict verification with precomputed multiples of one public key. It runs in variable time, so it must never handle
//! secrets.

use std::sync::LazyLock;

use curve25519_dalek::constants::{ED25519_BASEPOINT_POINT, EIGHT_TORSION};
use curve25519_dalek::{EdwardsPoint, Scalar};
use ed25519_dalek::{Signature, VerifyingKey};
use sha2::{Digest, Sha512};

static BASEPOINT: LazyLock<Multiples> = LazyLock::new(|| Multiples::of(ED25519_BASEPOINT_POINT));
static SMALL_ORDER: LazyLock<[[u8; 32]; 8]> = LazyLock::new(|| EIGHT_TORSION.map(|point| point.compress().0));

/// Precomputed multiples of one key. A table takes 640 kB and costs about twenty verifications to build. It makes each
/// later verification more than twice as fast.
pub(super) struct KeyTable {
    key: [u8; 32],
    /// The multiples of -A, where A is the key's point. Negating the scalar instead would change the result for keys of
    /// mixed order.
    negated: Multiples,
}

impl KeyTable {
    /// Builds the table. `key` must not be of small order.
    pub fn new(key: &VerifyingKey) -> Self {
        Self { key: key.to_bytes(), negated: Multiples::of(-key.to_edwards()) }
    }

    /// Returns whether R is the encoding of [S]B - [k]A (RFC 8032 §5.1.7). Comparing encodings also rejects a
    /// non-canonical R.
    pub fn accepts(&self, message: &[u8], signature: &Signature) -> bool {
        let r = signature.r_bytes();
        let Some(s) = Scalar::from_canonical_bytes(*signature.s_bytes()).into_option() else { return false };
        let hash = Sha512::new().chain_update(r).chain_update(self.key).chain_update(message).finalize();
        let k = Scalar::from_bytes_mod_order_wide(&hash.into());
        let sum = self.negated.add_multiple(BASEPOINT.add_multiple(EdwardsPoint::default(), &s), &k);
        sum.compress().as_bytes() == r && !SMALL_ORDER.contains(r)
    }
}

/// The multiples `j * 256^i * P` of a point P, for `i` in `0..32` and `j` in `1..=128`.
struct Multiples(Vec<EdwardsPoint>);

const ROW: usize = 128;

impl Multiples {
    fn of(mut unit: EdwardsPoint) -> Self {
        let mut points = Vec::with_capacity(32 * ROW);
        for _ in 0..32 {
            let mut multiple = EdwardsPoint::default();
            for _ in 0..ROW {
                multiple += unit;
                points.push(multiple);
            }
            unit = multiple + multiple;
        }
        Self(points)
    }

    /// Returns `sum + scalar * P`, by adding one table entry per signed base-256 digit of `scalar`. A reduced scalar's
    /// top byte is small, so no carry is left over.
    fn add_multiple(&self, mut sum: EdwardsPoint, scalar: &Scalar) -> EdwardsPoint {
        let mut carry = false;
        for (row, &byte) in self.0.chunks_exact(ROW).zip(scalar.as_bytes()) {
            let digit = usize::from(byte) + usize::from(carry);
            carry = digit > ROW;
            match digit {
                0 | 256 => {}
                1..=ROW => sum += &row[digit - 1],
                _ => sum -= &row[255 - digit],
            }
        }
        sum
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::ed25519::verify::{accepts, usable_key};
    use crate::ed25519::{self, PublicKey};

    /// Builds a signature from the secret `a` and the nonce `r`, with arbitrary bytes as the key and as R.
    fn forge(key: [u8; 32], big_r: [u8; 32], a: Scalar, r: Scalar, message: &[u8]) -> [u8; 64] {
        let hash = Sha512::new().chain_update(big_r).chain_update(key).chain_update(message).finalize();
        let s = r + Scalar::from_bytes_mod_order_wide(&hash.into()) * a;
        Signature::from_components(big_r, s.to_bytes()).to_bytes()
    }

    /// The same signature with S + L in place of S.
    fn unreduced(mut signature: [u8; 64]) -> [u8; 64] {
        let mut carry = 1;
        for (byte, order) in signature[32..].iter_mut().zip((-Scalar::ONE).to_bytes()) {
            let sum = u16::from(*byte) + u16::from(order) + carry;
            (*byte, carry) = (sum as u8, sum >> 8);
        }
        signature
    }

    /// Every encoding of a point of small order, every y of p or more, and both with the sign bit flipped.
    fn odd_encodings() -> Vec<[u8; 32]> {
        let beyond_p = (0xed..=0xff).map(|low| {
            let mut bytes = [0xff; 32];
            bytes[0] = low;
            bytes
        });
        let flipped = |mut bytes: [u8; 32]| {
            bytes[31] ^= 0x80;
            bytes
        };
        SMALL_ORDER.iter().copied().chain(beyond_p).flat_map(|bytes| [bytes, flipped(bytes)]).collect()
    }

    fn library_accepts(key: [u8; 32], message: &[u8], signature: [u8; 64]) -> bool {
        VerifyingKey::from_bytes(&key).is_ok_and(|key| key.verify_strict(message, &signature.into()).is_ok())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 8, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_table_accepts_what_strict_verification_accepts(a: [u8; 32], r: [u8; 32], message: Vec<u8>) {
            let a = Scalar::from_bytes_mod_order(a);
            let r = Scalar::from_bytes_mod_order(r);
            let with_torsion = |s: Scalar| EIGHT_TORSION.map(|t| (EdwardsPoint::mul_base(&s) + t).compress().0);
            let mut nonces: Vec<_> = with_torsion(r).map(|point| (point, r)).into();
            nonces.extend(odd_encodings().into_iter().map(|point| (point, Scalar::ZERO)));
            let mut accepted = 0;
            for key in with_torsion(a) {
                let table = KeyTable::new(&usable_key(&PublicKey(key)).unwrap());
                for &(big_r, r) in &nonces {
                    let signature = forge(key, big_r, a, r, &message);
                    for signature in [signature, unreduced(signature)] {
                        let expected = library_accepts(key, &message, signature);
                        prop_assert_eq!(table.accepts(&message, &signature.into()), expected);
                        prop_assert_eq!(accepts(&PublicKey(key), &message, &ed25519::Signature(signature)), expected);
                        accepted += usize::from(expected);
                    }
                }
            }
            prop_assert!(accepted > 0);
        }

        #[test]
        fn no_odd_key_verifies_however_often_it_is_used(r: [u8; 32], message: Vec<u8>) {
            let r = Scalar::from_bytes_mod_order(r);
            for key in odd_encodings() {
                let signature = forge(key, EdwardsPoint::mul_base(&r).compress().0, Scalar::ZERO, r, &message);
                prop_assert!(!library_accepts(key, &message, signature));
                prop_assert!(!PublicKey(key).is_usable());
                prop_assert!((0..70).all(|_| !accepts(&PublicKey(key), &message, &ed25519::Signature(signature))));
            }
        }
    }
}
