//! Changes whole elements and attributes. Nearly every change to the bytes of XML only makes it malformed.

use libfuzzer_sys::fuzzer_mutate;
use wsmb_xml::{Document, Edits, Node};

/// For `fuzz_mutator!`. Half the time it changes the tree of one of the documents, which form feeds keep apart.
pub fn mutate(dictionary: &str, data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut dice = Dice(fastrand::Rng::with_seed(seed.into()));
    let input = str::from_utf8(&data[..size]).ok().filter(|_| dice.0.bool());
    match input.and_then(|input| change_one(input, dictionary, &mut dice)).filter(|new| new.len() <= max_size) {
        Some(new) => {
            data[..new.len()].copy_from_slice(new.as_bytes());
            new.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
}

struct Dice(fastrand::Rng);

impl Dice {
    fn pick<T>(&mut self, options: impl IntoIterator<Item = T>) -> Option<T> {
        self.0.choice(Vec::from_iter(options))
    }
}

fn change_one(input: &str, dictionary: &str, dice: &mut Dice) -> Option<String> {
    let piece = dice.pick(input.split('\u{C}'))?;
    let xml = &piece[piece.find('<')?..];
    let document = Document::read_file(&xml.to_owned().into(), Some("utf-8")).ok()?;
    let word = dice.pick(dictionary.lines().filter(|line| !line.contains("\\x")))?;
    let word = word[1..word.len() - 1].replace("\\\"", "\"").replace("\\\\", "\\");
    Some(input.replacen(xml, &change(&document, &word, dice)?.apply(document.text()), 1))
}

fn change(document: &Document, word: &str, dice: &mut Dice) -> Option<Edits> {
    let elements = || document.root().descendants().filter(Node::is_element);
    let (element, other, mut edits) = (dice.pick(elements())?, dice.pick(elements())?, Edits::default());
    let (start, name_end) = (element.range().start, element.range().start + 1 + element.tag_name().len());
    match dice.0.u8(..10) {
        0 => edits.remove(element),
        1 => edits.splice(start..start, element.source()),
        2 => edits.append(element, other.source()),
        3 => edits.remove_attribute(element, &dice.pick(element.attributes())?),
        4 => edits.set_attribute(element, &dice.pick(element.attributes())?, dice.pick(other.attributes())?.value),
        5 => edits.set_attribute(element, &dice.pick(element.attributes())?, word),
        _ if word.starts_with(' ') => edits.splice(name_end..name_end, word),
        6 => edits.set_content(element, word),
        _ => edits.append(element, word),
    }
    Some(edits)
}
