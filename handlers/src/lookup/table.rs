//! Two columns of a CSV file. Every cell is text, and what could be misread is refused.

use std::collections::HashMap;

use csv::{ReaderBuilder, StringRecord};
use icu_normalizer::ComposingNormalizerBorrowed;

/// A line, or 0 for the whole file, and what is wrong there.
type Mistake = (usize, String);

/// Added as a last row. The reader takes an open quote to run to the end, and would swallow this too.
const END: &str = "\u{FDD0}";

pub fn read(text: &str, headings: [&str; 2]) -> Result<HashMap<String, String>, Mistake> {
    let text = format!("{}\n{END}", text.trim_end_matches(['\n', '\u{1a}']));
    // The headings are known, so they show both the separator and where the table starts below any title.
    for separator in *b",;\t|" {
        let mut reader =
            ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
        let mut rows = reader.records().flatten();
        if let Some(head) = rows.find(|row| headings.iter().all(|heading| columns(row, heading).next().is_some())) {
            return entries(&head, rows, headings).map_err(|(row, why)| (line(&text, &row), why));
        }
    }
    let [from, to] = headings;
    Err((0, format!("no row of the table has both the headings `{from}` and `{to}`")))
}

/// One spelling for texts that look the same: without outer spaces, with plain ones inside, and with composed accents.
pub fn tidy(text: &str) -> String {
    ComposingNormalizerBorrowed::new_nfc().normalize(text.trim()).replace(['\u{a0}', '\u{202f}'], " ")
}

fn columns(row: &StringRecord, heading: &str) -> impl Iterator<Item = usize> {
    let heading = tidy(heading).to_lowercase();
    row.iter().enumerate().filter(move |(_, cell)| tidy(cell).to_lowercase() == heading).map(|(column, _)| column)
}

fn entries(
    head: &StringRecord,
    rows: impl Iterator<Item = StringRecord>,
    headings: [&str; 2],
) -> Result<HashMap<String, String>, (StringRecord, String)> {
    if let Some(twice) = headings.iter().find(|heading| columns(head, heading).count() > 1) {
        return Err((head.clone(), format!("two columns have the heading `{twice}`")));
    }
    let width =
        |row: &StringRecord| row.iter().zip(1..).filter(|(cell, _)| !cell.trim().is_empty()).last().map(|last| last.1);
    let places = headings.map(|heading| (columns(head, heading).next().unwrap_or_default(), heading));
    let mut table = HashMap::new();
    let rows: Vec<_> = rows.filter(|row| width(row).is_some() && row != head && row.as_slice() != END).collect();
    // A stray separator may push only an empty cell past the headings. Some exports end every row with one, though.
    let usual = rows.iter().map(StringRecord::len).min().unwrap_or(0).max(head.len());
    let needed = places.iter().map(|(column, _)| column + 1).max();
    for row in rows {
        let entry = || {
            if row.as_slice().ends_with(END) {
                return Err("a quote is opened and never closed".to_owned());
            }
            if width(&row) > width(head) || (row.len() > usual && width(&row) > needed) {
                return Err(
                    "the row has more cells than the headings; put a cell that holds the separator in quotes".into()
                );
            }
            let [code, value] = places.map(|(column, heading)| cell(row.get(column).unwrap_or(""), heading));
            let (code, value) = (code?, value?);
            match table.get(&code) {
                Some(first) if *first != value => {
                    Err(format!("`{code}` gives `{value}` here, and `{first}` in an earlier row; keep one of them"))
                }
                _ => Ok((code, value)),
            }
        };
        match entry() {
            Ok((code, value)) => table.insert(code, value),
            Err(why) => return Err((row, why)),
        };
    }
    if table.is_empty() { Err((head.clone(), "the table has no rows below its headings".into())) } else { Ok(table) }
}

fn cell(written: &str, heading: &str) -> Result<String, String> {
    let text = written.trim();
    // `="007"` is how an export keeps a spreadsheet from dropping the zeros.
    let text = text.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(text);
    let is_digits =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit() || b".,".contains(&byte));
    match text {
        "" => Err(format!("the row has nothing under `{heading}`; fill it in, or remove the row")),
        _ if text.starts_with('"') && written.starts_with(' ') => {
            Err(format!("remove the space before the quote under `{heading}`, or the quote is part of the cell"))
        }
        _ if text.split_once("E+").is_some_and(|(digits, power)| is_digits(digits) && is_digits(power)) => {
            Err(format!("`{text}` is a long number that a spreadsheet has shortened; format the column as text"))
        }
        _ if ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"].contains(&text) => {
            Err(format!("`{text}` under `{heading}` is a spreadsheet's error, and no code"))
        }
        _ if !text.chars().all(wsmb_xml::is_xml_char) => {
            Err(format!("the cell under `{heading}` holds a control character, which XML cannot"))
        }
        _ => Ok(tidy(text)),
    }
}

/// A row's position is from before the blank lines that lead up to it.
fn line(text: &str, row: &StringRecord) -> usize {
    let rest = text[row.position().map_or(0, |position| position.byte() as usize)..].trim_start_matches('\n');
    text[..text.len() - rest.len()].matches('\n').count() + 1
}
