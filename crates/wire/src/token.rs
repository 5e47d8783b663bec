//! Enums whose values are written as fixed strings.

/// The error from parsing text that is not a token of the wanted enum. It holds that text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a registered token")]
pub struct UnknownToken(pub String);

impl From<&str> for UnknownToken {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

/// Defines an enum whose variants are written as fixed tokens, in `Display`, `FromStr`, serde and JSON.
///
/// The calling crate must depend on `serde`, and on this crate under the name `hindlog_wire`.
///
/// ```
/// hindlog_wire::tokens! {
///     /// The result of a check.
///     Status { Passed = "passed", NotChecked = "not_checked" }
/// }
///
/// assert_eq!("not_checked".parse(), Ok(Status::NotChecked));
/// assert_eq!(format!("{:8}|", Status::Passed), "passed  |");
/// assert!("Passed".parse::<Status>().is_err());
/// ```
#[macro_export]
macro_rules! tokens {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $token:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive($crate::strum::Display, $crate::strum::EnumString)]
        #[derive($crate::strum::VariantArray, $crate::strum::VariantNames)]
        #[strum(crate = "::hindlog_wire::strum")]
        #[strum(parse_err_ty = $crate::UnknownToken, parse_err_fn = $crate::UnknownToken::from)]
        pub enum $name {
            $($(#[$variant_doc])* #[doc = concat!("Written `", $token, "`.")] #[strum(serialize = $token)] $variant,)*
        }

        impl $name {
            /// Every variant, in declaration order.
            pub const ALL: &[Self] = <Self as $crate::strum::VariantArray>::VARIANTS;

            /// Returns the token by which this variant is written.
            pub const fn as_str(self) -> &'static str {
                <Self as $crate::strum::VariantNames>::VARIANTS[self as usize]
            }
        }

        impl From<$name> for $crate::json::Value {
            fn from(token: $name) -> Self {
                token.as_str().into()
            }
        }

        $crate::serde_as_text!($name, &[$($token),*][..]);
    };
}
