//! One suite for the store, on every backend.
//!
//! The PostgreSQL half is ignored unless asked for: set `HINDLOG_TEST_DATABASE` and pass `--ignored`.

/// Makes two tests of each function.
macro_rules! on_both_backends {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[test]
            fn $test() {
                super::$test(&crate::support::Place::sqlite());
            })*
        }

        mod postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL"]
            fn $test() {
                super::$test(&crate::support::Place::postgres());
            })*
        }
    };
}

mod faults;
mod promises;
mod support;
mod tags;
