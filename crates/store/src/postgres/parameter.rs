//! The values that statements take.

use tokio_postgres::types::{ToSql, Type};

/// A statement's parameters, from `$1` on.
pub(super) type Parameters<'a> = &'a [&'a dyn Parameter];

/// A value that knows its SQL type, so that a statement can be sent without first asking the server to describe it.
pub(super) trait Parameter: ToSql + Sync {
    fn sql_type(&self) -> Type;
}

macro_rules! parameters {
    ($($rust:ty => $sql:ident),* $(,)?) => {
        $(impl Parameter for $rust {
            fn sql_type(&self) -> Type {
                Type::$sql
            }
        })*
    };
}

parameters! {
    i16 => INT2,
    i32 => INT4,
    i64 => INT8,
    &str => TEXT,
    &[u8] => BYTEA,
    Vec<i16> => INT2_ARRAY,
    Vec<i64> => INT8_ARRAY,
    Vec<&[u8]> => BYTEA_ARRAY,
}
