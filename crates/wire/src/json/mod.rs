//! JSON for bytes that are hashed or signed: a strict reader (RFC 8259) and the canonical writer (RFC 8785).
//!
//! `serde_json` is not suitable as the reader. It keeps the last of two members with one name, rounds large integers,
//! and changes behaviour with features that any crate in a build can turn on.

mod convert;
mod members;
mod object;
mod read;
mod value;
mod write;

pub use members::MemberScanner;
pub use object::Object;
pub use read::{MAX_DEPTH, MAX_TREE_BYTES, ParseError, Problem, parse, parse_captured, parse_outline};
pub use value::{MAX_SAFE_INTEGER, Text, Value};
pub use write::{NotCanonical, NumberKind, write_string};

/// Builds an [`Object`] from `name => value` pairs, where each value is `Into<Value>`.
#[macro_export]
macro_rules! object {
    ($($name:expr => $value:expr),* $(,)?) => {
        $crate::json::Object::from_iter::<[($crate::json::Text, $crate::json::Value); _]>(
            [$(($name.into(), $value.into())),*]
        )
    };
}
