//! The accumulator. The peaks are the only nodes that appending needs, and the only ones that a checkpoint signs.

use hindlog_wire::Digest;

use super::{Node, NodeReader, ReadError, Size, leaf_hash, parent_hash, read};

/// A log's state: its size, and the hash of each peak. The peaks are the roots of the perfect subtrees that make up the
/// log. The default is the empty log.
///
/// ```
/// use hindlog_local_log::Peaks;
/// use hindlog_local_log::wire::Digest;
///
/// let mut state = Peaks::default();
/// let mut stored_nodes = Vec::new();
/// for entry in ["a", "b", "c"] {
///     state.append(&Digest::of(entry), |_position, node| stored_nodes.push(node));
/// }
/// assert_eq!(state.hashes().len(), 2);
/// assert_eq!(Peaks::read(stored_nodes.as_slice(), state.size())?, state);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Peaks {
    size: Size,
    hashes: Vec<Digest>,
}

impl Peaks {
    /// Creates a state from its peaks, tallest first. Returns `None` unless there is exactly one hash for each peak of
    /// `size`.
    pub fn new(size: Size, hashes: Vec<Digest>) -> Option<Self> {
        (hashes.len() == size.peak_count()).then_some(Self { size, hashes })
    }

    /// Parses a draft-02 `commitment` (§4.1). Returns `None` if its length does not match `size`.
    pub fn from_commitment(size: Size, commitment: &[u8]) -> Option<Self> {
        Self::new(size, commitment.chunks(32).map(Digest::from_slice).collect::<Option<_>>()?)
    }

    /// Reads the state that the stored tree had at `size`, in one read.
    pub fn read(nodes: &(impl NodeReader + ?Sized), size: Size) -> Result<Self, ReadError> {
        Ok(Self { size, hashes: read(nodes, size.peak_positions())? })
    }

    /// Adds an entry, and hands `store` each new node with its position: the leaf, then the parents that it completes.
    /// Positions count up from 0 without gaps, and a node never changes. For storage that can fail, use
    /// [`Peaks::try_append`].
    pub fn append(&mut self, entry: &Digest, store: impl FnMut(u64, Digest)) {
        self.append_leaf(leaf_hash(entry), parent_hash, store);
    }

    /// Adds an entry, if `store` succeeds. `store` is called once, with the position of the first new node and with all
    /// the new nodes in order.
    ///
    /// If `store` fails, this state is unchanged, and the next append starts at the same position. So the storage must
    /// let that append overwrite whatever the failed one left.
    pub fn try_append<E>(
        &mut self,
        entry: &Digest,
        store: impl FnOnce(u64, &[Digest]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.try_append_leaf(leaf_hash(entry), parent_hash, store)
    }

    /// Like [`Peaks::try_append`], but with the caller's hash function.
    pub(crate) fn try_append_leaf<E>(
        &mut self,
        leaf: Digest,
        join: impl Fn(Node, &Digest, &Digest) -> Digest,
        store: impl FnOnce(u64, &[Digest]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut grown = self.clone();
        let mut nodes = Vec::new();
        grown.append_leaf(leaf, join, |_, node| nodes.push(node));
        store(self.size.nodes(), &nodes)?;
        *self = grown;
        Ok(())
    }

    /// Like [`Peaks::append`], but with the caller's hash function, because a witness's tree has the same layout.
    pub(crate) fn append_leaf(
        &mut self,
        mut value: Digest,
        join: impl Fn(Node, &Digest, &Digest) -> Digest,
        mut store: impl FnMut(u64, Digest),
    ) {
        let mut node = Node::leaf(self.size.leaves());
        store(node.position(), value);
        while let Some(left) = self.hashes.pop_if(|_| node.index & 1 == 1) {
            node = node.parent();
            value = join(node, &left, &value);
            store(node.position(), value);
        }
        self.hashes.push(value);
        self.size = self.size.next();
    }

    /// Returns the log's size.
    pub fn size(&self) -> Size {
        self.size
    }

    /// Returns the peaks' values, tallest first.
    pub fn hashes(&self) -> &[Digest] {
        &self.hashes
    }

    /// Returns the peaks folded into one hash, which JSON records and proofs use. The root does not authenticate the
    /// size.
    pub fn root(&self) -> Digest {
        bag(&self.hashes)
    }

    /// Returns the draft-02 `commitment` (§4.1), which is the concatenation of the peaks.
    pub fn commitment(&self) -> Vec<u8> {
        self.hashes.iter().flat_map(Digest::as_bytes).copied().collect()
    }

    /// Returns each peak's position and value.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = (u64, &Digest)> {
        self.size.peak_positions().zip(&self.hashes)
    }
}

/// Appends entries without keeping their nodes.
impl Extend<Digest> for Peaks {
    fn extend<I: IntoIterator<Item = Digest>>(&mut self, entries: I) {
        for entry in entries {
            self.append(&entry, |_, _| {});
        }
    }
}

/// Folds the peaks into a root, starting from the right and hashing the right operand first. The empty log's root is
/// all zeros.
pub(crate) fn bag<'a>(peaks: impl IntoIterator<Item = &'a Digest, IntoIter: DoubleEndedIterator>) -> Digest {
    let folded = peaks.into_iter().rev().copied().reduce(|acc, p| Digest::of_parts(&[acc.as_bytes(), p.as_bytes()]));
    folded.unwrap_or(Digest::from_bytes([0; 32]))
}
