//! What a text says once its charset and its escapes are undone. A back end quotes a value in whatever way suits it.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use memchr::memchr3;

use super::names;
use crate::Message;

/// Gives the place in the text as it is written for a place in a reading.
type Written<'w> = &'w dyn Fn(Range<usize>) -> Range<usize>;
/// Reads the escape that a text starts with: what it stands for, and its length.
type Escape = fn(&str) -> Option<(char, usize)>;

/// Each with the characters that start it. The last is that of forms.
const ESCAPES: [(&[char], Escape); 4] = [
    (&['&'], reference),
    (&['\\'], backslash),
    (&['%'], percent),
    (&['%', '+'], |text| if text.starts_with('+') { Some((' ', 1)) } else { percent(text) }),
];
/// JSON on an HTML page is escaped twice.
const DEPTH: usize = 2;

/// Calls `read` with the text itself, and with what it says under each kind of escape. They are undone one kind at a
/// time, since a value may hold what looks like another. `+` is read as a space only if `spaces_matter`.
pub(super) fn each(text: &str, spaces_matter: bool, read: &mut dyn FnMut(&str, Written<'_>)) {
    descend(text, &|place| place, DEPTH, spaces_matter, read);
}

fn descend(text: &str, written: Written<'_>, depth: usize, spaces: bool, read: &mut dyn FnMut(&str, Written<'_>)) {
    read(text, written);
    let is_form = depth > 0 && spaces && text.contains('+');
    if depth == 0 || (!is_form && memchr3(b'&', b'\\', b'%', text.as_bytes()).is_none()) {
        return;
    }
    for (signs, escape) in &ESCAPES[..ESCAPES.len() - usize::from(!is_form)] {
        // Where each escape ends, in the reading and in the text.
        let (mut reading, mut ends, mut copied) = (String::new(), Vec::new(), 0);
        for (at, _) in text.match_indices(*signs) {
            if let Some((c, length)) = escape(&text[at..]).filter(|_| at >= copied) {
                reading.push_str(&text[copied..at]);
                reading.push(c);
                copied = at + length;
                ends.push((reading.len(), copied));
            }
        }
        if !ends.is_empty() {
            reading.push_str(&text[copied..]);
            let back = |at| ends[..ends.partition_point(|end| end.0 <= at)].last().map_or(at, |end| at - end.0 + end.1);
            descend(&reading, &|place| written(back(place.start)..back(place.end)), depth - 1, spaces, read);
        }
    }
}

fn reference(text: &str) -> Option<(char, usize)> {
    let length = text.bytes().take(34).position(|byte| byte == b';')? + 1;
    let decoded = html_escape::decode_html_entities(&text[..length]);
    let mut chars = decoded.chars();
    chars.next().filter(|_| chars.next().is_none()).map(|c| (c, length))
}

/// The number that `digits` hexadecimal digits give after `sign`.
fn hex(text: &str, sign: &str, digits: usize) -> Option<u16> {
    text.strip_prefix(sign)?.get(..digits)?.chars().try_fold(0, |sum, c| Some(sum * 16 + c.to_digit(16)? as u16))
}

fn backslash(text: &str) -> Option<(char, usize)> {
    let c = match text[1..].chars().next()? {
        'u' => {
            let units = [0, 6].into_iter().map_while(|at| hex(text.get(at..)?, "\\u", 4));
            return char::decode_utf16(units).next()?.ok().map(|c| (c, 6 * c.len_utf16()));
        }
        'x' => return Some((char::from(hex(text, "\\x", 2)? as u8), 4)),
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        c if c.is_ascii_punctuation() => c,
        _ => return None,
    };
    Some((c, 2))
}

/// What is not UTF-8 is read as Latin-1.
fn percent(text: &str) -> Option<(char, usize)> {
    let bytes: Vec<u8> = (0..4).map_while(|index| Some(hex(text.get(3 * index..)?, "%", 2)? as u8)).collect();
    let whole = bytes.utf8_chunks().next()?.valid().chars().next();
    Some(whole.map_or((char::from(bytes[0]), 3), |c| (c, 3 * c.len_utf8())))
}

/// The text of a body that need not be XML. Labels are often wrong, so whatever is UTF-8 is read as that.
pub(super) fn body(message: &Message) -> String {
    let (media, bytes) = (message.payload().media(), &message.payload().bytes[..]);
    let label = message.charset().map(|label| label.to_string()).or_else(|| Some(media.get("charset")?.into_owned()));
    let named =
        label.or_else(|| own_label(bytes)).and_then(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    let named = named.filter(|named| !named.is_ascii_compatible() || str::from_utf8(bytes).is_err());
    let text: String = match Encoding::for_bom(bytes).map(|(marked, _)| marked).or(named).filter(|own| *own != UTF_8) {
        Some(encoding) => encoding.decode(bytes).0.into_owned(),
        None => bytes
            .utf8_chunks()
            .flat_map(|chunk| [chunk.valid().into(), WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0])
            .collect(),
    };
    // Without its zero bytes, UTF-16 that has no label is legible enough to be searched.
    text.replace('\0', "")
}

/// The charset that a page's `meta` element or an XML declaration names.
fn own_label(bytes: &[u8]) -> Option<String> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]);
    let start = ["charset=", "encoding="].iter().find_map(|word| Some(names::find(&head, word)? + word.len()))?;
    let label = head[start..].trim_start_matches(['"', '\'']).split(['"', '\'', ' ', ';', '>', '/']).next()?;
    // What spells its label in ASCII is no UTF-16.
    names::find(label, "utf-16").is_none().then(|| label.to_owned())
}
