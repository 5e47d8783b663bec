//! Finds the members of an object as its text streams in, without parsing their values.

/// The longest member name that is compared with the wanted names, with its quotes and the white space around it.
const MAX_NAME_BYTES: usize = 256;

/// Finds where a JSON object ends, and keeps the text of some of its outermost members.
///
/// The scanner follows only quotes and brackets. So it also works on an object that is malformed, too deep or too long
/// to parse, and it validates nothing. Of two members with one name, the last is kept.
///
/// ```
/// let mut scanner = hindlog_wire::json::MemberScanner::new(&["id"], 64);
/// scanner.feed(br#"{"params": {"id": oops}, "i"#);
/// assert_eq!(scanner.feed(br#"d": 7} {"#), 6);
/// assert!(scanner.has_ended());
/// assert_eq!(scanner.text("id"), Some("7"));
/// ```
#[derive(Clone, Debug)]
pub struct MemberScanner {
    wanted: &'static [&'static str],
    max_value_bytes: usize,
    found: Vec<(&'static str, Vec<u8>)>,
    part: Part,
    /// The text of the current part. It stops growing one byte past that part's limit.
    text: Vec<u8>,
    /// How many brackets are open inside the current part.
    depth: usize,
    in_string: bool,
    escaped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    BeforeObject,
    Name,
    /// A member's value, with the member's name if that name is wanted.
    Value(Option<&'static str>),
    AfterObject,
    /// The text starts with something other than an object.
    NoObject,
}

impl MemberScanner {
    /// Keeps the members with these names, unless a value is longer than `max_value_bytes`.
    pub fn new(wanted: &'static [&'static str], max_value_bytes: usize) -> Self {
        Self {
            wanted,
            max_value_bytes,
            found: Vec::new(),
            part: Part::BeforeObject,
            text: Vec::new(),
            depth: 0,
            in_string: false,
            escaped: false,
        }
    }

    /// Scans the next bytes up to the object's end, and returns how many bytes it took.
    pub fn feed(&mut self, bytes: &[u8]) -> usize {
        for (taken, &byte) in bytes.iter().enumerate() {
            match self.part {
                Part::BeforeObject if byte.is_ascii_whitespace() => {}
                Part::BeforeObject if byte == b'{' => self.part = Part::Name,
                Part::BeforeObject => self.part = Part::NoObject,
                Part::Name | Part::Value(_) => self.step(byte),
                Part::AfterObject | Part::NoObject => return taken,
            }
        }
        bytes.len()
    }

    /// Whether anything but white space has been fed.
    pub fn has_started(&self) -> bool {
        self.part != Part::BeforeObject
    }

    /// Whether the text started with an object, and that object has closed.
    pub fn has_closed(&self) -> bool {
        self.part == Part::AfterObject
    }

    /// Whether the object has closed, or the text has turned out to be no object.
    pub fn has_ended(&self) -> bool {
        matches!(self.part, Part::AfterObject | Part::NoObject)
    }

    /// The text of a wanted member's value as it was written, if the value has ended and is UTF-8.
    pub fn text(&self, name: &str) -> Option<&str> {
        let (_, text) = self.found.iter().find(|(found, _)| *found == name)?;
        str::from_utf8(text.trim_ascii()).ok()
    }

    /// A wanted member's value, if [`parse_captured`](super::parse_captured) can read it.
    pub fn value(&self, name: &str) -> Option<super::Value> {
        super::parse_captured(self.text(name)?.as_bytes()).ok()
    }

    fn step(&mut self, byte: u8) {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' if self.in_string => self.escaped = true,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => {}
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' if self.depth > 0 => self.depth -= 1,
            _ if self.depth > 0 => {}
            b':' if self.part == Part::Name => return self.start(Part::Value(self.wanted_name())),
            b',' => return self.start(Part::Name),
            b'}' => return self.start(Part::AfterObject),
            _ => {}
        }
        let limit = match self.part {
            Part::Name => MAX_NAME_BYTES,
            Part::Value(Some(_)) => self.max_value_bytes,
            _ => return,
        };
        if self.text.len() <= limit {
            self.text.push(byte);
        }
    }

    fn wanted_name(&self) -> Option<&'static str> {
        let name = super::parse_captured(&self.text).ok()?;
        self.wanted.iter().copied().find(|wanted| name == *wanted)
    }

    fn start(&mut self, next: Part) {
        let text = std::mem::take(&mut self.text);
        if let Part::Value(Some(name)) = self.part {
            self.found.retain(|(found, _)| *found != name);
            if text.len() <= self.max_value_bytes {
                self.found.push((name, text));
            }
        }
        self.part = next;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_outermost_members_are_found_however_the_text_is_cut() {
        for (text, id, has_ended) in [
            (r#" {"a": "}\",\\", "id" : [1, {"id": 2}] }"#, Some(r#"[1, {"id": 2}]"#), true),
            (r#"{"id": 1, "\u0069d": "a:b"}"#, Some(r#""a:b""#), true),
            (r#"{"id": 1, "a": "cut"#, Some("1"), false),
            (r#"{"a": {"id": 1}, "id": 2"#, None, false),
            (r#"{"id": "longer than the limit"}"#, None, true),
            (r#"[{"id": 1}]"#, None, true),
        ] {
            for size in 1..=text.len() {
                let mut scanner = MemberScanner::new(&["id"], 16);
                for chunk in text.as_bytes().chunks(size) {
                    scanner.feed(chunk);
                }
                assert_eq!((scanner.text("id"), scanner.has_ended()), (id, has_ended), "{text}");
            }
        }
    }
}
