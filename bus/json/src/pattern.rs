//! Regular expressions, in the subset that means the same to every reader of JSON Schema.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

/// What the text of a type of XML Schema looks like.
pub fn lexical(built_in: &str) -> Option<&'static Regex> {
    static ALL: LazyLock<HashMap<&str, Regex>> = LazyLock::new(|| {
        let (year, month, day) = ("-?([1-9][0-9]{3,}|0[0-9]{3})", "(0[1-9]|1[0-2])", "(0[1-9]|[12][0-9]|3[01])");
        let time = r"(([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]+)?|24:00:00(\.0+)?)";
        let zone = "(Z|[+-]((0[0-9]|1[0-3]):[0-5][0-9]|14:00))?";
        let seconds = r"[0-9]+(\.[0-9]+)?S";
        let hours = format!("T([0-9]+H([0-9]+M)?({seconds})?|[0-9]+M({seconds})?|{seconds})");
        let (first, next) = (r"[^\x00-\x40\x5b-\x5e\x60\x7b-\xbf]", r"[^\x00-\x2c\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\xb6]");
        let (name, digit) = (format!("{first}{next}*"), "[A-Za-z0-9+/]");
        let all = [
            ("date", format!("{year}-{month}-{day}{zone}")),
            ("dateTime", format!("{year}-{month}-{day}T{time}{zone}")),
            ("time", format!("{time}{zone}")),
            ("gYear", format!("{year}{zone}")),
            ("gYearMonth", format!("{year}-{month}{zone}")),
            ("gMonth", format!("--{month}{zone}")),
            ("gMonthDay", format!("--{month}-{day}{zone}")),
            ("gDay", format!("---{day}{zone}")),
            ("duration", format!("-?P(([0-9]+Y([0-9]+M)?([0-9]+D)?|[0-9]+M([0-9]+D)?|[0-9]+D)({hours})?|{hours})")),
            ("hexBinary", "([0-9A-Fa-f]{2})*".into()),
            ("base64Binary", format!("({digit}{{4}})*({digit}{{2}}[AEIMQUYcgkosw048]=|{digit}[AQgw]==)?")),
            ("language", "[A-Za-z]{1,8}(-[A-Za-z0-9]{1,8})*".into()),
            ("NMTOKEN", format!("({next}|:)+")),
            ("Name", format!("({first}|:)({next}|:)*")),
            ("QName", format!(r"(\{{[^{{}}]*\}})?{name}")),
            ("NCName", name),
        ];
        all.map(|(kind, own)| (kind, Regex::new(&format!("^{own}$")).expect("these patterns are sound"))).into()
    });
    ALL.get(if matches!(built_in, "ID" | "IDREF" | "ENTITY") { "NCName" } else { built_in })
}

/// The patterns of one restriction, of which a value must match one. `None` if one of them needs Unicode's
/// categories or the subtraction of classes.
pub fn translate<'p>(patterns: impl Iterator<Item = &'p str>) -> Option<Regex> {
    let branches: Vec<_> = patterns.map(portable).collect::<Option<_>>().filter(|all: &Vec<_>| !all.is_empty())?;
    Regex::new(&format!("^(?:{})$", branches.join("|"))).ok()
}

fn portable(pattern: &str) -> Option<String> {
    let (mut out, mut in_class, mut chars) = (String::new(), false, pattern.chars().peekable());
    while let Some(c) = chars.next() {
        match (c, in_class) {
            ('\\', _) => match (chars.next()?, in_class) {
                ('d', true) => out += "0-9",
                ('d', false) => out += "[0-9]",
                ('D', false) => out += "[^0-9]",
                ('s', true) => out += r" \t\n\r",
                ('s', false) => out += r"[ \t\n\r]",
                ('S', false) => out += r"[^ \t\n\r]",
                ('-', false) => out.push('-'),
                (own, _) if r"nrt\|.?*+(){}-[]^".contains(own) => out.extend(['\\', own]),
                _ => return None,
            },
            ('[', true) => return None,
            ('-', true) if chars.peek() == Some(&'-') => return None,
            ('&' | '~' | '|', true) => out += &format!(r"\x{:x}", u32::from(c)),
            ('[' | ']', _) => {
                in_class = c == '[';
                out.push(c);
            }
            ('^' | '$', false) => out.extend(['\\', c]),
            ('.', false) => out += r"[^\n\r]",
            _ => out.push(c),
        }
    }
    Some(out)
}
