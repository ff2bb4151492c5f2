//! Entities that hold markup, as in `<!ENTITY space "<xsl:text> </xsl:text>">`. Our parser would read them as text.

use crate::{Document, Edits, Error, Kind, WHITESPACE};

/// The ways to write `<` and `&` in an entity's value so that they act as markup where it is used (XML 1.0 §4.5).
const DELAYED: [(&str, &str); 5] =
    [("&#60;", "<"), ("&#x3c;", "<"), ("&#x3C;", "<"), ("&#x26;", "&#38;"), ("&#38;", "&")];

/// Writes out the entities in the document's content, if any of them holds markup.
pub(super) fn expand(mut document: Document) -> Result<Document, Error> {
    let entities = declared(&document.text()[..document.element().range().start]);
    if !entities.iter().any(|(_, value)| value.contains('<')) {
        return Ok(document);
    }
    // One level in each round. The parser has refused cycles, so there are no more levels than entities.
    for _ in 0..entities.len() {
        let mut edits = Edits::default();
        let texts = document.root().descendants().filter(|node| node.kind() == Kind::Text);
        for text in texts.filter(|text| !text.source().starts_with("<![CDATA[")) {
            for (at, _) in text.source().match_indices('&') {
                if let Some((reference, value)) =
                    entities.iter().find(|(name, _)| text.source()[at..].starts_with(name))
                {
                    let start = text.range().start + at;
                    edits.splice(start..start + reference.len(), value);
                }
            }
        }
        if edits.is_empty() {
            break;
        }
        document = Document::read_file(&edits.apply(document.text()).into(), Some("UTF-8"))?;
    }
    Ok(document)
}

/// The (reference, replacement) of each internal general entity in a well-formed prolog.
fn declared(mut prolog: &str) -> Vec<(String, String)> {
    let mut entities = Vec::new();
    while let Some((_, rest)) = prolog.split_once("<!") {
        prolog = rest;
        if let Some(comment) = rest.strip_prefix("--") {
            prolog = comment.split_once("-->").map_or("", |(_, after)| after);
        } else if let Some((name, value, after)) = declaration(rest) {
            let value = DELAYED.iter().fold(value.to_owned(), |value, (from, to)| value.replace(from, to));
            entities.push((format!("&{name};"), value));
            prolog = after;
        }
    }
    entities
}

/// Reads `ENTITY name "value"`, and gives what follows it too.
fn declaration(text: &str) -> Option<(&str, &str, &str)> {
    let (name, rest) = text.strip_prefix("ENTITY")?.trim_start_matches(WHITESPACE).split_once(WHITESPACE)?;
    let rest = rest.trim_start_matches(WHITESPACE);
    let quote = rest.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    let (value, after) = rest[1..].split_once(quote)?;
    Some((name, value, after))
}
