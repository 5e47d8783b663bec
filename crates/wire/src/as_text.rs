//! Macros for the types that JSON holds as strings.

/// Serializes a type through its `Display`, and deserializes it through its `FromStr`.
#[macro_export]
macro_rules! serde_as_text {
    ($name:ty $(, $words:expr)?) => {
        $crate::schema_as_text!($name $(, $words)?);

        impl ::serde::Serialize for $name {
            fn serialize<S: ::serde::Serializer>(&self, serializer: S) -> ::std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> ::serde::Deserialize<'de> for $name {
            fn deserialize<D: ::serde::Deserializer<'de>>(deserializer: D) -> ::std::result::Result<Self, D::Error> {
                <String as ::serde::Deserialize>::deserialize(deserializer)?.parse().map_err(::serde::de::Error::custom)
            }
        }
    };
}

/// Gives a type the JSON Schema of a string, which is one of `words` if those are given.
#[cfg(feature = "schemars")]
#[macro_export]
macro_rules! schema_as_text {
    ($name:ty $(, $words:expr)?) => {
        impl $crate::schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> ::std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut $crate::schemars::SchemaGenerator) -> $crate::schemars::Schema {
                $crate::schemars::json_schema!({ "type": "string" $(, "enum": ($words))? })
            }
        }
    };
}

/// Does nothing, because the feature `schemars` is off.
#[cfg(not(feature = "schemars"))]
#[macro_export]
macro_rules! schema_as_text {
    ($($ignored:tt)*) => {};
}
