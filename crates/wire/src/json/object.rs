//! A JSON object, always held in canonical order.

use std::cmp::Ordering;
use std::ops::Index;

use serde::{Serialize, Serializer};

use super::{Text, Value};

/// Up to this size, comparing names for equality (lengths first) beats a binary search.
const LINEAR_SEARCH_LIMIT: usize = 32;

/// A JSON object whose members have distinct names and are sorted as RFC 8785 §3.2.3 requires. Indexing gives `Null`
/// for a missing name.
///
/// ```
/// let mut object = hindlog_wire::object! { "b" => 2, "a" => "one" };
/// object.insert_some("c", None::<u64>);
/// assert_eq!(object.to_string(), r#"{"a":"one","b":2}"#);
/// assert!(object["c"].is_null());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Object(Vec<(Text, Value)>);

impl Object {
    /// Creates an object with no members.
    pub fn new() -> Self {
        Self::default()
    }

    /// Builds an object from `members` in any order. The error is a name that occurs twice.
    pub(super) fn from_distinct(mut members: Vec<(Text, Value)>) -> Result<Self, Text> {
        if !members.is_sorted_by(|a, b| utf16_order(&a.0, &b.0).is_lt()) {
            members.sort_unstable_by(|a, b| utf16_order(&a.0, &b.0));
            if let Some(pair) = members.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                return Err(pair[0].0.clone());
            }
        }
        Ok(Self(members))
    }

    /// Returns the value of the member `name`, if it is present.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.position(name).map(|at| &self.0[at].1)
    }

    /// Returns a mutable reference to the value of the member `name`, if it is present.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Value> {
        self.position(name).map(|at| &mut self.0[at].1)
    }

    /// Returns whether the member `name` is present, even with the value `null`.
    pub fn contains(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    /// Adds or replaces a member.
    pub fn insert(&mut self, name: impl Into<Text>, value: impl Into<Value>) {
        let name = name.into();
        match self.search(&name) {
            Ok(at) => self.0[at].1 = value.into(),
            Err(at) => self.0.insert(at, (name, value.into())),
        }
    }

    /// Adds or replaces a member if `value` is `Some`. `None` writes nothing, because an absent member and a `null` one
    /// hash differently.
    pub fn insert_some(&mut self, name: impl Into<Text>, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.insert(name, value);
        }
    }

    /// Removes the member `name` and returns its value.
    pub fn remove(&mut self, name: &str) -> Option<Value> {
        self.position(name).map(|at| self.0.remove(at).1)
    }

    /// Iterates over the members in canonical order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// Iterates over the member names in canonical order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.iter().map(|(name, _)| name)
    }

    /// Iterates mutably over the member values in canonical order.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.0.iter_mut().map(|(_, value)| value)
    }

    /// The number of members.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn position(&self, name: &str) -> Option<usize> {
        if self.0.len() <= LINEAR_SEARCH_LIMIT {
            self.0.iter().position(|(candidate, _)| candidate == name)
        } else {
            self.search(name).ok()
        }
    }

    fn search(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(candidate, _)| utf16_order(candidate, name))
    }
}

/// Orders by UTF-16 code units. That is byte order, except that U+E000 to U+FFFF (lead bytes EE and EF) come after
/// the supplementary planes (F0 to F4), whose surrogates start at D800.
fn utf16_order(a: &str, b: &str) -> Ordering {
    let rank = |byte: u8| if matches!(byte, 0xEE | 0xEF) { byte + 0x10 } else { byte };
    match a.bytes().zip(b.bytes()).find(|(x, y)| x != y) {
        Some((x, y)) => rank(x).cmp(&rank(y)),
        None => a.len().cmp(&b.len()),
    }
}

impl Index<&str> for Object {
    type Output = Value;

    fn index(&self, name: &str) -> &Value {
        self.get(name).unwrap_or(&Value::Null)
    }
}

/// If two members have the same name, the later one is kept.
impl<N: Into<Text>, V: Into<Value>> FromIterator<(N, V)> for Object {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(members: I) -> Self {
        let mut members: Vec<(Text, Value)> = members.into_iter().map(|(n, v)| (n.into(), v.into())).collect();
        members.sort_by(|a, b| utf16_order(&a.0, &b.0));
        members.dedup_by(|later, kept| {
            let repeated = later.0 == kept.0;
            if repeated {
                std::mem::swap(later, kept);
            }
            repeated
        });
        Self(members)
    }
}

impl IntoIterator for Object {
    type Item = (Text, Value);
    type IntoIter = std::vec::IntoIter<(Text, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
