//! Closed lists of tokens.

/// Text that is not in a closed list.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a registered token")]
pub struct UnknownToken(pub String);

/// Defines an enum whose values are fixed tokens, with their spelling in text, serde and JSON.
#[macro_export]
macro_rules! tokens {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $token:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$variant_doc])* #[doc = concat!("Written `", $token, "`.")] $variant,)*
        }

        impl $name {
            /// Every value, in the order of the list.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The token.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $token,)*
                }
            }
        }

        impl ::std::str::FromStr for $name {
            type Err = $crate::UnknownToken;

            fn from_str(text: &str) -> ::std::result::Result<Self, $crate::UnknownToken> {
                let found = Self::ALL.iter().find(|token| token.as_str() == text);
                found.copied().ok_or_else(|| $crate::UnknownToken(text.into()))
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl From<$name> for $crate::json::Value {
            fn from(token: $name) -> Self {
                token.as_str().into()
            }
        }

        $crate::serde_as_text!($name);
    };
}
