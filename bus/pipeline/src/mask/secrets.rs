//! The masked values of one request, and finding them in other text.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use memchr::{memchr3, memmem};
use wsmb_xml::xpath::Scalar;

use super::{MASK, places, readings};
use crate::headers::{header_text, is_credential};
use crate::{Failure, Message, lock};

/// A value this long is known by its start, and the mask runs to the end of the text that has it. So a quotation that
/// was cut short is found too.
const LONG: usize = 64;
/// A shorter value is masked only where it stands by itself, or a code of 7 would take a digit out of every number.
const SHORT: usize = 6;
/// A value of so few characters is not followed: it turns up by chance, where its mask would give it away.
const TINY: usize = 2;
/// The most bytes of values that are followed.
const ROOM: usize = 1 << 20;
/// So many values are looked for one by one, which is quicker than building an automaton for them.
const FEW: usize = 16;
/// A larger reply is searched as it is written, since its tree may not exist yet.
const LARGE: usize = 1 << 20;

/// Shared by a request, its parts and their replies.
#[derive(Default)]
pub struct Secrets(Mutex<Known>);

#[derive(Default)]
struct Known {
    values: Vec<Arc<str>>,
    /// It has the tiny ones too.
    set: HashSet<Arc<str>>,
    bytes: usize,
    is_overfull: bool,
    has_spaces: bool,
    /// Each finds a run of `values`, and is more than twice the size of the next, so that none is built often.
    finders: Vec<(Range<usize>, AhoCorasick)>,
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

impl Known {
    fn insert(&mut self, value: &str) {
        let value = &value[..value.ceil_char_boundary(LONG.min(value.len()))];
        if value.is_empty() || value == MASK || self.set.contains(value) {
            return;
        }
        self.bytes += value.len();
        self.has_spaces |= value.contains(char::is_whitespace);
        self.is_overfull |= self.bytes > ROOM;
        if !self.is_overfull {
            let value = Arc::<str>::from(value);
            self.set.insert(value.clone());
            self.values.extend((value.chars().count() > TINY).then_some(value));
        }
    }

    /// Tells `found` the number and the place of each value in `text`, however it is escaped there.
    fn search(&mut self, text: &str, mut found: impl FnMut(usize, Range<usize>)) {
        if !self.values.is_empty() {
            readings::each(text, self.has_spaces, &mut |reading, written| {
                self.search_as_it_is(reading, |number, place| {
                    let end = if place.len() >= LONG { reading.len() } else { place.end };
                    found(number, written(place.start..end));
                });
            });
        }
    }

    fn search_as_it_is(&mut self, text: &str, mut found: impl FnMut(usize, Range<usize>)) {
        let mut from = self.finders.last().map_or(0, |(run, _)| run.end);
        if self.values.len() - from > FEW {
            while let Some((run, _)) = self.finders.pop_if(|(run, _)| run.len() <= 2 * (self.values.len() - from)) {
                from = run.start;
            }
            let values = self.values[from..].iter().map(|value| value.as_bytes());
            let finder = AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(values);
            self.finders.push((from..self.values.len(), finder.expect("the values are bounded")));
            from = self.values.len();
        }
        let mut check = |number, place: Range<usize>| {
            let is_inside = text[..place.start].ends_with(char::is_alphanumeric)
                || text[place.end..].starts_with(char::is_alphanumeric);
            if place.len() >= SHORT || !is_inside {
                found(number, place);
            }
        };
        let many = self.finders.iter().flat_map(|(run, finder)| {
            finder.find_overlapping_iter(text).map(|hit| (run.start + hit.pattern().as_usize(), hit.range()))
        });
        let few = self.values.iter().enumerate().skip(from).filter(|(_, value)| value.len() <= text.len());
        let few = few.flat_map(|(number, value)| {
            memmem::find_iter(text.as_bytes(), value.as_bytes()).map(move |at| (number, at..at + value.len()))
        });
        // Values can be made to overlap at every byte, to cost time.
        let mut hits = many.chain(few);
        hits.by_ref().take(1024 + 4 * text.len()).for_each(|(number, place)| check(number, place));
        if hits.next().is_some() {
            self.is_overfull = true;
            found(0, 0..text.len());
        }
    }
}

impl Secrets {
    /// Those that were stored with a message. `None` stands for too many.
    pub fn stored(values: Option<&[Arc<str>]>) -> Self {
        let mut known = Known { is_overfull: values.is_none(), ..Known::default() };
        values.into_iter().flatten().for_each(|value| known.insert(value));
        Self(Mutex::new(known))
    }

    /// Learns a value, as it is and as a validator would quote it.
    pub(super) fn add(&self, value: &str) {
        let value = value.trim();
        let value = &value[..value.floor_char_boundary(4 * LONG)];
        let mut known = lock(&self.0);
        known.insert(value);
        if value.contains(char::is_whitespace) {
            known.insert(&value.split_whitespace().collect::<Vec<_>>().join(" "));
        }
    }

    pub fn absorb(&self, other: &Self) {
        let (values, is_overfull) = {
            let other = lock(&other.0);
            (other.values.clone(), other.is_overfull)
        };
        let mut known = lock(&self.0);
        values.iter().for_each(|value| known.insert(value));
        known.is_overfull |= is_overfull;
    }

    /// Whether there were more values than can be followed.
    pub(super) fn is_overfull(&self) -> bool {
        lock(&self.0).is_overfull
    }

    /// The parts of `text` that are to be masked. They can overlap.
    pub(super) fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut places: Vec<Range<usize>> = Vec::new();
        lock(&self.0).search(text, |_, place| {
            let end = place.end;
            match places.last_mut().filter(|last| place.start <= last.end && last.start <= end) {
                Some(last) => *last = last.start.min(place.start)..last.end.max(end),
                None => places.push(place.start..end),
            }
        });
        places
    }

    /// Whether a key that was taken from the message may show a masked value, even a tiny one.
    pub fn show_in(&self, key: &str) -> bool {
        let mut words = key.split(|c: char| !c.is_alphanumeric()).chain([key]);
        self.is_overfull() || words.any(|word| lock(&self.0).set.contains(word)) || !self.find(key).is_empty()
    }

    /// The values that a message holds itself, which can thus be stored with it without putting anything new on disk.
    /// `None` if there were too many to follow.
    pub fn held_by(&self, message: &Message) -> Option<Vec<Arc<str>>> {
        // A parser changes the white space in a value.
        let has_spaces = lock(&self.0).has_spaces;
        self.held(|search| {
            let (payload, bytes) = (message.payload(), &message.payload().bytes);
            let is_plain = !has_spaces
                && bytes.is_ascii()
                && memchr3(b'&', b'!', 0, bytes).is_none()
                && !payload.media().is_multipart();
            match (!is_plain && (message.status.is_none() || bytes.len() <= LARGE)).then(|| message.envelope()) {
                Some(Ok(envelope)) => places::all(envelope.document()).for_each(|place| search(&place.text())),
                _ => search(&readings::body(message)),
            }
            let headers = message.headers.iter().filter(|(name, _)| !is_credential(name));
            headers.for_each(|(_, value)| search(&header_text(value)));
            for (_, value) in &message.context.variables {
                if let Scalar::Text(text) = value {
                    search(text);
                }
            }
        })
    }

    /// Likewise for a failure.
    pub fn quoted_by(&self, failure: &Failure) -> Option<Vec<Arc<str>>> {
        self.held(|search| [&failure.reason, &failure.detail].into_iter().for_each(|text| search(text)))
    }

    fn held(&self, texts: impl FnOnce(&mut dyn FnMut(&str))) -> Option<Vec<Arc<str>>> {
        let (mut known, mut held) = (lock(&self.0), BTreeSet::new());
        if !known.is_overfull && !known.values.is_empty() {
            texts(&mut |text| known.search(text, |number, _| held.extend([number])));
        }
        (!known.is_overfull).then(|| held.into_iter().map(|number| known.values[number].clone()).collect())
    }
}
