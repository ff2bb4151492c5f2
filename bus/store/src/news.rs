//! What nodes tell one another with each commit. It only saves them waiting for their next look, and can be lost.

use std::fmt::Write;

/// PostgreSQL takes up to 8,000 bytes in one notification.
const MOST_BYTES: usize = 7900;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum News {
    /// A queue has a message that is to be had, now or later.
    Queue(i64),
    /// A message of this request has ended.
    Ended(i64),
    Records,
    Subscriptions,
    Pauses,
    Shares,
    /// One has joined or left.
    Nodes,
}

const PLAIN: [(char, News); 5] =
    [('r', News::Records), ('s', News::Subscriptions), ('p', News::Pauses), ('c', News::Shares), ('n', News::Nodes)];

impl News {
    /// Each payload is the sender's id, and then a word for each piece.
    pub(crate) fn write(node: i64, all: impl IntoIterator<Item = Self>) -> Vec<String> {
        let mut payloads: Vec<String> = Vec::new();
        for news in all {
            let mut payload = payloads.pop_if(|last| last.len() < MOST_BYTES).unwrap_or_else(|| node.to_string());
            let _ = match news {
                Self::Queue(id) => write!(payload, " q{id}"),
                Self::Ended(id) => write!(payload, " e{id}"),
                _ => PLAIN.iter().filter(|(_, own)| *own == news).try_for_each(|(sign, _)| write!(payload, " {sign}")),
            };
            payloads.push(payload);
        }
        payloads
    }

    /// Nothing, if `node` has sent it. A word from a newer wsmb is passed over.
    pub(crate) fn read(node: i64, payload: &str) -> impl Iterator<Item = Self> {
        let mut words = payload.split(' ');
        let is_own = words.next().is_some_and(|sender| sender.parse() == Ok(node));
        words.filter(move |_| !is_own).filter_map(|word| match word.split_at_checked(1)? {
            ("q", id) => id.parse().ok().map(Self::Queue),
            ("e", id) => id.parse().ok().map(Self::Ended),
            _ => PLAIN.iter().find(|(sign, _)| word.starts_with(*sign)).map(|(_, news)| *news),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_amount_of_news_reaches_the_others_in_payloads_that_fit() {
        let all: Vec<_> = (0..5000).map(News::Ended).chain([News::Queue(7)]).chain(PLAIN.map(|own| own.1)).collect();
        let payloads = News::write(1, all.clone());
        assert!(payloads.len() > 1 && payloads.iter().all(|payload| payload.len() < 8000));
        let heard = |node| payloads.iter().flat_map(|payload| News::read(node, payload)).collect::<Vec<_>>();
        assert_eq!((heard(2), heard(1)), (all, Vec::new()));
    }
}
