//! Reading JSON text: within the memory budget, without a tree, and with every number's own digits.

use jsonschema::json::{Array, JsonText, JsonTextDocument, JsonTextNode, Node, Object};
use jsonschema_value::LazyInstance;
use wsmb_pipeline::{Code, Failure, Lease};

pub type Json<'t> = JsonTextNode<'t>;

/// What the reader keeps for each key and value, with room for its list to double.
const TOKEN_BYTES: usize = 64;
/// The reader goes no deeper.
const MAX_DEPTH: usize = 128;

/// Why JSON cannot be taken. It never quotes a value, which may be a masked one.
#[derive(Debug)]
pub enum Mistake {
    Invalid {
        /// RFC 6901.
        pointer: String,
        reason: String,
        /// The kind of mistake, for the log.
        rule: String,
    },
    Other(Box<Failure>),
}

impl Mistake {
    /// `what` completes "the value ...".
    pub(crate) fn new(rule: &str, what: impl std::fmt::Display) -> Self {
        Self::Invalid { pointer: String::new(), reason: format!("the value {what}"), rule: rule.to_owned() }
    }

    /// The same mistake, as seen from the object or array around it.
    pub(crate) fn under(mut self, key: impl ToString) -> Self {
        if let Self::Invalid { pointer, .. } = &mut self {
            let key = format!("{:.200}", key.to_string());
            pointer.insert_str(0, &format!("/{}", key.replace('~', "~0").replace('/', "~1")));
        }
        self
    }
}

impl From<Failure> for Mistake {
    fn from(failure: Failure) -> Self {
        Self::Other(failure.into())
    }
}

impl From<Mistake> for Failure {
    fn from(mistake: Mistake) -> Self {
        let (pointer, reason, rule) = match mistake {
            Mistake::Invalid { pointer, reason, rule } => (pointer, reason, rule),
            Mistake::Other(failure) => return *failure,
        };
        let place = if pointer.is_empty() { String::new() } else { format!(" at {pointer}") };
        Self::new(Code::InvalidMessage, format!("the JSON is not valid{place}: {reason}"))
            .because(format!("the JSON is not valid: {rule}"))
            .with_detail("pointer", pointer)
            .with_detail("reason", reason)
    }
}

/// Keeps a growing output within the size limit and the memory budget.
pub struct Room<'l> {
    lease: &'l Lease,
    granted: usize,
}

impl<'l> Room<'l> {
    pub fn new(lease: &'l Lease) -> Self {
        Self { lease, granted: 0 }
    }

    /// For memory that is needed only for a moment.
    pub fn probe(&self, bytes: usize) -> Result<(), Failure> {
        self.lease.probe(bytes)
    }

    pub fn fit(&mut self, bytes: usize) -> Result<(), Failure> {
        if bytes > self.granted {
            let converted = |own: Failure| Failure { reason: format!("once converted, {}", own.reason), ..own };
            self.lease.bounds().check_size(bytes).map_err(converted)?;
            let granted = (bytes + bytes / 4 + 1024).min(self.lease.bounds().limits.message.0);
            self.lease.grow(granted - self.granted)?;
            self.granted = granted;
        }
        Ok(())
    }
}

/// Refuses a key that an object has twice, since readers differ over which one counts.
pub fn parse<'t>(text: &'t [u8], lease: &Lease) -> Result<JsonTextDocument<'t>, Mistake> {
    let sizes = survey(text, lease)?;
    let document = JsonText::parse(text).map_err(|error| {
        let code = if error.to_string().starts_with("recursion") { Code::LimitExceeded } else { Code::BadRequest };
        Failure::new(code, format!("the body cannot be read as JSON: {error}"))
    })?;
    refuse_repeated_keys(document.root(), &mut sizes.into_iter().map(|size| size as usize))?;
    Ok(document)
}

/// Leases the memory that reading takes, and gives how many members are written in each object, in the order in
/// which the objects open.
fn survey(text: &[u8], lease: &Lease) -> Result<Vec<u32>, Failure> {
    let (mut sizes, mut open, mut at, mut tokens) = (Vec::new(), Vec::new(), 0, 0_usize);
    while let Some(byte) = text.get(at) {
        at += 1;
        match byte {
            b'"' => {
                while let Some(byte) = text.get(at) {
                    at += if *byte == b'\\' { 2 } else { 1 };
                    if *byte == b'"' {
                        break;
                    }
                }
                continue;
            }
            b'{' if open.len() > MAX_DEPTH => break,
            b'{' => {
                open.push(sizes.len());
                sizes.push(0);
            }
            b'}' => drop(open.pop()),
            b':' => open.last().into_iter().for_each(|object| sizes[*object] += 1),
            b',' | b'[' | b']' => {}
            _ => continue,
        }
        tokens += 1;
    }
    lease.grow(tokens * TOKEN_BYTES).map(|()| sizes)
}

fn refuse_repeated_keys(value: Json<'_>, written: &mut impl Iterator<Item = usize>) -> Result<(), Mistake> {
    if let Some(object) = value.as_object() {
        if written.next() != Some(object.len()) {
            return Err(Mistake::new("repeated-key", "has the same key twice"));
        }
        for (key, member) in object.members() {
            refuse_repeated_keys(member, written).map_err(|mistake| mistake.under(key))?;
        }
    } else if let Some(array) = value.as_array() {
        for (index, item) in array.elements().enumerate() {
            refuse_repeated_keys(item, written).map_err(|mistake| mistake.under(index))?;
        }
    }
    Ok(())
}

/// A value as it is written.
pub fn source(value: Json<'_>) -> &str {
    let LazyInstance::Deferred { bytes, .. } = value.lazy_value() else { unreachable!("JSON text lends its bytes") };
    str::from_utf8(bytes).expect("a value starts and ends between characters")
}
