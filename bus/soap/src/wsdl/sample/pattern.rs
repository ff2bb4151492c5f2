//! Makes up strings from a regular expression of XML Schema (Part 2, appendix F). They are proposals, so Unicode's
//! categories need only be approximated, and a malformed expression need not be noticed.

use std::iter::Peekable;
use std::str::Chars;

const MAX_NESTING: usize = 64;
pub const MAX_LENGTH: usize = 100_000;
/// What a class is asked about, besides the characters that it names; the most readable first.
const ALPHABET: &str = "ABCXYZabcxyz1234567890-_.:/@+$ (),#éЖжαאع中あア한";

pub enum Pattern {
    /// One of these characters.
    Class(Vec<char>),
    Sequence(Vec<Pattern>),
    Choice(Vec<Pattern>),
    Repeat(Box<Pattern>, usize, usize),
}

type Input<'t> = Peekable<Chars<'t>>;

impl Pattern {
    pub fn parse(text: &str) -> Self {
        choice(&mut text.chars().peekable(), 0)
    }

    /// Tries for at least `length` characters. Attempt 0 takes every first option; later ones vary.
    pub fn example(&self, attempt: u64, length: usize) -> String {
        let dice = Dice(attempt.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let run = |extra| {
            let mut run = Run { text: Vec::new(), dice, extra };
            run.write(self);
            run.text
        };
        // Every other attempt is longer than it must be, for what only a second facet or the base type demands.
        let spare = if attempt % 2 == 1 { attempt as usize / 2 % 12 } else { 0 };
        run(length.saturating_sub(run(0).len()) + spare).into_iter().collect()
    }
}

/// Xorshift, which stays at 0 if it starts there.
#[derive(Clone, Copy)]
struct Dice(u64);

impl Dice {
    fn pick<'o, T>(&mut self, options: &'o [T]) -> Option<&'o T> {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        options.get((self.0 >> 32) as usize % options.len().max(1))
    }
}

struct Run {
    text: Vec<char>,
    dice: Dice,
    /// Characters still to be added by repeating more than is required.
    extra: usize,
}

impl Run {
    fn write(&mut self, pattern: &Pattern) {
        match pattern {
            Pattern::Class(members) => self.text.extend(self.dice.pick(members)),
            Pattern::Sequence(pieces) => pieces.iter().for_each(|piece| self.write(piece)),
            Pattern::Choice(branches) => self.dice.pick(branches).into_iter().for_each(|branch| self.write(branch)),
            Pattern::Repeat(piece, min, max) => {
                for count in 0..*max {
                    let (before, extra) = (self.text.len(), self.extra);
                    if before > MAX_LENGTH || (count >= *min && extra == 0) {
                        break;
                    }
                    self.write(piece);
                    if self.text.len() == before {
                        break;
                    } else if count >= *min {
                        self.extra = extra.saturating_sub(self.text.len() - before);
                    }
                }
            }
        }
    }
}

fn choice(input: &mut Input<'_>, depth: usize) -> Pattern {
    let (mut branches, mut pieces) = (Vec::new(), Vec::new());
    while let Some(next) = input.next().filter(|next| *next != ')') {
        let atom = match next {
            '|' => {
                branches.push(Pattern::Sequence(std::mem::take(&mut pieces)));
                continue;
            }
            '(' if depth < MAX_NESTING => choice(input, depth + 1),
            '[' => Pattern::Class(class(input, depth)),
            '\\' => Pattern::Class(escape(input)),
            '.' => Pattern::Class(alphabet(|c| c.is_ascii_alphanumeric())),
            literal => Pattern::Class(vec![literal]),
        };
        pieces.push(match quantifier(input) {
            Some((min, max)) => Pattern::Repeat(atom.into(), min, max),
            None => atom,
        });
    }
    branches.push(Pattern::Sequence(pieces));
    Pattern::Choice(branches)
}

fn quantifier(input: &mut Input<'_>) -> Option<(usize, usize)> {
    Some(match input.next_if(|next| "?*+{".contains(*next))? {
        '?' => (0, 1),
        '*' => (0, usize::MAX),
        '+' => (1, usize::MAX),
        _ => {
            let range: String = input.take_while(|next| *next != '}').collect();
            let (min, max) = range.split_once(',').unwrap_or((&range, &range));
            (min.trim().parse().unwrap_or(0), max.trim().parse().unwrap_or(usize::MAX))
        }
    })
}

/// Some members of the class whose `[` has been read.
fn class(input: &mut Input<'_>, depth: usize) -> Vec<char> {
    let is_negated = input.next_if_eq(&'^').is_some();
    let (mut members, mut subtracted) = (Vec::new(), Vec::new());
    while let Some(next) = input.next().filter(|next| *next != ']') {
        match (next, input.peek().copied(), members.last().copied()) {
            ('-', Some('['), _) if depth < MAX_NESTING => {
                input.next();
                subtracted = class(input, depth + 1);
            }
            ('-', Some(end), Some(start)) if end != ']' => {
                input.next();
                let end = if end == '\\' { escape(input).first().copied().unwrap_or(start) } else { end };
                members.extend((start..=end).skip(1).take(128).chain(alphabet(|c| (start..=end).contains(&c))));
            }
            ('\\', ..) => members.extend(escape(input)),
            _ => members.push(next),
        }
    }
    if is_negated {
        members = alphabet(|c| !members.contains(&c));
    }
    members.retain(|member| !subtracted.contains(member));
    members.sort_by_key(|member| !member.is_ascii_alphanumeric());
    members
}

/// Some members of the escape whose `\` has been read.
fn escape(input: &mut Input<'_>) -> Vec<char> {
    let letter = input.next().unwrap_or('\\');
    let property: String = match letter {
        'p' | 'P' => input.skip(1).take_while(|next| *next != '}').collect(),
        _ => String::new(),
    };
    let holds = |c: char| match letter.to_ascii_lowercase() {
        'd' => c.is_ascii_digit(),
        's' => c == ' ',
        'w' => c.is_alphanumeric(),
        'i' => c.is_alphabetic() || matches!(c, '_' | ':'),
        'c' => c.is_alphanumeric() || matches!(c, '_' | ':' | '-' | '.'),
        _ => has_property(c, &property),
    };
    match letter {
        'n' => vec!['\n'],
        'r' => vec!['\r'],
        't' => vec!['\t'],
        _ if "dswicp".contains(letter.to_ascii_lowercase()) => alphabet(|c| holds(c) == letter.is_lowercase()),
        literal => vec![literal],
    }
}

fn has_property(c: char, property: &str) -> bool {
    let range = match property {
        "Lu" => return c.is_uppercase(),
        "Ll" => return c.is_lowercase(),
        "L" => return c.is_alphabetic(),
        "Lo" => return c.is_alphabetic() && !c.is_uppercase() && !c.is_lowercase(),
        "N" | "Nd" => '0'..='9',
        "P" => return "-_.:/@(),#".contains(c),
        "Pd" => '-'..='-',
        "Pc" => '_'..='_',
        "Po" => '.'..='/',
        "S" | "Sc" => '$'..='$',
        "Sm" => '+'..='+',
        "Z" | "Zs" => ' '..=' ',
        "IsBasicLatin" => ' '..='~',
        "IsLatin-1Supplement" => '\u{80}'..='\u{FF}',
        "IsGreek" => '\u{370}'..='\u{3FF}',
        "IsCyrillic" => '\u{400}'..='\u{4FF}',
        "IsHebrew" => '\u{590}'..='\u{5FF}',
        "IsArabic" => '\u{600}'..='\u{6FF}',
        "IsHiragana" => '\u{3040}'..='\u{309F}',
        "IsKatakana" => '\u{30A0}'..='\u{30FF}',
        "IsCJKUnifiedIdeographs" => '\u{4E00}'..='\u{9FFF}',
        "IsHangulSyllables" => '\u{AC00}'..='\u{D7A3}',
        _ => return false,
    };
    range.contains(&c)
}

fn alphabet(wanted: impl Fn(char) -> bool) -> Vec<char> {
    ALPHABET.chars().filter(|c| wanted(*c)).collect()
}
