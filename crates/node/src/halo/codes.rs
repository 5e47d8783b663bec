//! The bytes that stand for HALO's words in index rows. They are part of the store's format, so they never change.

use hindlog_halo_analysis::{Governance, Kind, MadeBy, Trigger};

/// The byte of an optional word that is absent.
const ABSENT: u8 = u8::MAX;

/// A word with a stored byte.
pub(super) trait Coded: Copy {
    fn code(self) -> u8;

    fn from_code(code: u8) -> Option<Self>;
}

pub(super) fn optional_code(word: Option<impl Coded>) -> u8 {
    word.map_or(ABSENT, Coded::code)
}

/// The match is exhaustive, so a new word does not compile until it is given a byte.
macro_rules! coded {
    ($word:ident { $($variant:ident = $code:literal),* }) => {
        impl Coded for $word {
            fn code(self) -> u8 {
                match self {
                    $(Self::$variant => $code,)*
                }
            }

            fn from_code(code: u8) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

coded!(Kind { Observe = 0, Remember = 1, Recall = 2, Act = 3, Outcome = 4, Revise = 5 });
coded!(Trigger { Request = 0, SelfInitiated = 1 });
coded!(MadeBy { Agent = 0, User = 1 });
coded!(Governance { Approved = 0, Bounded = 1, Ungoverned = 2 });
