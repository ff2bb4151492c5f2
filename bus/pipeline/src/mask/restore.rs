//! Putting values back into a message that an operator has corrected, so that no mask is ever sent on.
//!
//! A mask is known by the name of its place and by its text. Where those two do not tell one value from another, the
//! text gets a number, and so stays with its value when lines are removed or moved.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use wsmb_xml::xpath::Item;
use wsmb_xml::{Document, Edits, relabel_as_utf8};

use super::places::{self, PlaceName};
use super::{MASK, Secrets, Veil};
use crate::Message;

type Key<'d> = (PlaceName<'d>, String);

fn key<'d>(place: &Item<'d>, shown: &str) -> Key<'d> {
    (places::name(place), shown.trim().to_owned())
}

/// The number counts the places of that name, masked or not, so a change of the masks cannot give it to another.
pub(super) fn number<'d>(places: &mut [(Item<'d>, Cow<'d, str>)]) {
    let (mut first, mut unclear) = (HashMap::new(), HashSet::new());
    for (place, shown) in places.iter().filter(|(_, shown)| shown.contains(MASK)) {
        if *first.entry(key(place, shown)).or_insert_with(|| place.text()) != place.text() {
            unclear.insert(key(place, shown));
        }
    }
    if unclear.is_empty() {
        return;
    }
    let mut counts = HashMap::<_, usize>::new();
    for (place, shown) in places {
        let count = counts.entry(places::name(place)).or_default();
        *count += 1;
        if shown.contains(MASK) && unclear.contains(&key(place, shown)) {
            *shown = Cow::Owned(format!("{}[{count}]", shown.trim()));
        }
    }
}

/// An edited mask stays one when its namespace is changed too.
fn local_name<'d>(place: &Item<'d>) -> [&'d str; 2] {
    places::name(place).map(|(_, local)| local)
}

impl Veil<'_> {
    /// A corrected envelope, with each mask that is still in it replaced by what it stands for in `original`. It comes
    /// with the values that are to stay masked in it, since the masks may no longer find them.
    pub fn restore(self, corrected: &Document, original: &Message) -> Result<(String, Secrets), String> {
        let mut shown = original.envelope().map(|envelope| self.masked_places(original, envelope)).unwrap_or_default();
        let (hidden, plain): (Vec<_>, Vec<_>) = shown.iter().partition(|(place, shown)| *shown != place.text());
        let masked_names: HashSet<_> = hidden.iter().map(|(place, _)| local_name(place)).collect();
        let plain: HashSet<_> = plain.into_iter().map(|(place, shown)| key(place, shown)).collect();
        let originals: HashSet<_> = hidden.iter().map(|(place, _)| key(place, &place.text())).collect();
        // `passwordExpired` must not have every "true" masked.
        let follow = |text: &str| {
            if !matches!(text.trim(), "true" | "false") {
                self.secrets.add(text)
            }
        };
        hidden.iter().filter(|(_, shown)| shown.trim() == MASK).for_each(|(place, _)| follow(&place.text()));

        number(&mut shown);
        let masked = shown.iter().filter(|(_, shown)| shown.contains(MASK));
        let values: HashMap<_, _> = masked.map(|(place, shown)| (key(place, shown), place.text())).collect();
        let mut edits = Edits::default();
        for place in places::all(corrected) {
            let text = place.text();
            if !text.contains(MASK) {
                if masked_names.contains(&local_name(&place)) && !plain.contains(&key(&place, &text)) {
                    if text.contains('*') && !originals.contains(&key(&place, &text)) {
                        return Err(changed_mask(&place));
                    }
                    follow(&text);
                }
                continue;
            }
            let kind = places::node(&place).kind();
            let value = values.get(&key(&place, &text));
            // Another kind of node may not be able to hold the text.
            let fits = |value: &&Cow<'_, str>| match kind {
                wsmb_xml::Kind::Comment => !value.contains("--"),
                wsmb_xml::Kind::ProcessingInstruction => !value.contains("?>"),
                _ => true,
            };
            places::put(&mut edits, &place, value.filter(fits).ok_or_else(|| changed_mask(&place))?);
        }
        Ok((relabel_as_utf8(edits.apply(corrected.text()).into()).to_string(), self.secrets))
    }
}

fn changed_mask(place: &Item<'_>) -> String {
    format!(
        "line {} holds a mask that the stored message does not have there; leave a masked text just as it was shown, \
         or write it out in full, with no `*`",
        places::node(place).line()
    )
}
