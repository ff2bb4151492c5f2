use std::fmt;

/// An expanded name, borrowed. No namespace is the empty string.
#[derive(Debug, Clone, Copy, Default, Eq, Hash, PartialOrd, Ord)]
#[allow(clippy::derived_hash_with_manual_eq, reason = "it gives the answers of a derived one")]
pub struct Name<'a> {
    pub namespace: &'a str,
    pub local: &'a str,
}

/// An expanded name, owned.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct QName {
    pub namespace: String,
    pub local: String,
}

impl<'a> Name<'a> {
    pub const fn new(namespace: &'a str, local: &'a str) -> Self {
        Self { namespace, local }
    }
}

impl PartialEq for Name<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        // An empty string points at no memory, which makes glibc's memcmp twenty times as slow where it uses AVX-512.
        let same = |a: &str, b: &str| a.len() == b.len() && (a.is_empty() || a == b);
        same(self.local, other.local) && same(self.namespace, other.namespace)
    }
}

impl QName {
    pub fn new(namespace: impl Into<String>, local: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), local: local.into() }
    }

    pub fn as_name(&self) -> Name<'_> {
        Name::new(&self.namespace, &self.local)
    }
}

impl From<Name<'_>> for QName {
    fn from(name: Name<'_>) -> Self {
        Self::new(name.namespace, name.local)
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace {
            "" => f.write_str(self.local),
            namespace => write!(f, "{{{namespace}}}{}", self.local),
        }
    }
}

impl fmt::Display for QName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_name().fmt(f)
    }
}
