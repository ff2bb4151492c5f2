//! Small documents and expressions over the same few names and values, so that most paths find something.
//!
//! Where libxml2 departs from the specification, the generator keeps away, and the probes speak instead.

use crate::random::Random;

const NAMES: [&str; 7] = ["a", "a", "a", "b", "b", "p:a", "q:b"];
/// No part of one has an exponent or is a lone `-`, both of which libxml2 takes for numbers.
const VALUES: [&str; 12] = ["1", "1", "2", "2", "3", "2.0", " 2 ", "0.5", "10", "x", "x y", "é"];
const AXES: [&str; 11] = [
    "ancestor",
    "ancestor-or-self",
    "child",
    "descendant",
    "descendant-or-self",
    "following",
    "following-sibling",
    "parent",
    "preceding",
    "preceding-sibling",
    "self",
];
const COMPARISONS: [&str; 8] = ["=", "=", "!=", "!=", "<", "<=", ">", ">="];

impl Random {
    pub fn document(&mut self) -> String {
        let content: String = (0..3).map(|_| self.element(3)).collect();
        let after = self.pick(&["", "\n", "<!--z-->\n<?t z?>"]);
        // libxml2's preceding axis leaves out the first child of the root if that has children.
        format!("<!--y--><a xmlns:p='urn:p' xmlns:q='urn:q'>{content}</a>{after}")
    }

    fn element(&mut self, depth: usize) -> String {
        let name = self.pick(&NAMES);
        let mut xml = format!("<{name}");
        for attribute in ["k", "m", "p:k"] {
            if self.below(3) == 0 {
                xml += &format!(" {attribute}='{}'", self.pick(&VALUES));
            }
        }
        xml += [" xmlns='urn:p'", " xmlns:q='urn:other'", " xml:lang='en-GB'", " xml:lang='de'"]
            .get(self.below(24))
            .unwrap_or(&"");
        xml += ">";
        for _ in 0..self.below(depth + 2) {
            let value = self.pick(&VALUES);
            xml += &match self.below(12) {
                0 => format!("<!--{value}-->"),
                1 => format!("<?t {value}?>"),
                // Never empty: libxml2 would make a node of that.
                2 => format!("<![CDATA[{value}]]>"),
                3..9 if depth > 0 => self.element(depth - 1),
                _ => value.into(),
            };
        }
        xml + &format!("</{name}>")
    }

    pub fn expression(&mut self) -> String {
        match self.below(8) {
            0 => self.number(2),
            1 => self.text(2),
            2 | 3 => self.boolean(2),
            _ => self.nodes(2),
        }
    }

    fn nodes(&mut self, depth: usize) -> String {
        match self.below(if depth == 0 { 9 } else { 14 }) {
            0 | 1 => format!("{}/{}", self.path(depth), self.part(depth)),
            2 => self.pick(&[".", "@k", "@*", "..", "../@k", "../*", "../../*", "*", "/a/*"]).into(),
            3..9 => self.path(depth),
            9 => format!("({} | {})", self.nodes(depth - 1), self.nodes(depth - 1)),
            10 => format!("({})[{}]{}", self.path(depth - 1), self.predicate(depth - 1), self.predicates(depth)),
            11 => format!("({} | {})/{}", self.path(depth - 1), self.path(depth - 1), self.step(depth)),
            _ => {
                // From an attribute, libxml2's following axis misses the children of its element.
                let axis = self.pick(&AXES).replace("following", "preceding");
                format!(
                    "({} | //@k)/{axis}::node(){}",
                    self.path(depth - 1),
                    self.predicates(depth).replace("following::", "child::")
                )
            }
        }
    }

    fn path(&mut self, depth: usize) -> String {
        let mut path = self.pick(&["//", "//", "//", "/a/", "", "", ".//", "../"]).to_owned() + &self.step(depth);
        for _ in 0..self.pick(&[0, 0, 1, 1, 2]) {
            path = path + self.pick(&["/", "/", "//"]) + &self.step(depth);
        }
        // libxml2 reads `.//.` as if the context node were left out.
        if path.contains("//.") { path + "/self::node()" } else { path }
    }

    fn step(&mut self, depth: usize) -> String {
        let test = match self.below(12) {
            0..4 => self.pick(&NAMES),
            4..7 => "*",
            7..10 => "node()",
            _ => self.pick(&["text()", "text()", "comment()", "processing-instruction('t')", "p:*"]),
        };
        match self.below(12) {
            0 => self.pick(&[".", ".."]).into(),
            1..6 => format!("{test}{}", self.predicates(depth)),
            _ => format!("{}::{test}{}", self.pick(&AXES), self.predicates(depth)),
        }
    }

    fn part(&mut self, depth: usize) -> String {
        let step = self.pick(&["@k", "@*", "@p:*", "attribute::node()"]);
        format!("{step}{}", self.predicates(depth).replace("following::", "child::"))
    }

    fn predicates(&mut self, depth: usize) -> String {
        let count = if depth == 0 { 0 } else { self.pick(&[0, 0, 0, 1, 1, 2]) };
        (0..count).map(|_| format!("[{}]", self.predicate(depth - 1))).collect()
    }

    fn predicate(&mut self, depth: usize) -> String {
        match self.below(9) {
            0..3 => self
                .pick(&["1", "1", "2", "3", "last()", "last()", "last() - 1", "$two", "$text", "count(../*)"])
                .into(),
            3 => format!(
                "position() {} {}",
                self.pick(&COMPARISONS),
                self.pick(&["1", "2", "2.5", "last()", ".", "//@k"])
            ),
            4 => self.nodes(depth),
            _ => self.boolean(depth),
        }
    }

    fn any(&mut self, depth: usize) -> String {
        match self.below(9) {
            0 | 1 => self.number(depth),
            2 | 3 => self.text(depth),
            4 if depth > 0 => format!("({})", self.boolean(depth - 1)),
            4 => self.pick(&["true()", "false()", "$yes"]).into(),
            _ => self.nodes(depth),
        }
    }

    fn boolean(&mut self, depth: usize) -> String {
        let inner = depth.saturating_sub(1);
        match self.below(12) {
            0 => format!("{} {} {}", self.any(inner), self.pick(&["and", "or"]), self.any(inner)),
            1 => format!("not({})", self.any(depth)),
            2 => format!("{}({}, {})", self.pick(&["contains", "starts-with"]), self.text(inner), self.text(0)),
            3 => format!("lang('{}')", self.pick(&["en", "DE", "en-gb", "e"])),
            _ => format!("{} {} {}", self.any(inner), self.pick(&COMPARISONS), self.any(inner)),
        }
    }

    fn number(&mut self, depth: usize) -> String {
        match self.below(if depth == 0 { 3 } else { 9 }) {
            0 => self.pick(&["0", "1", "2", "3", "0.5", "2.5", "$two"]).into(),
            1 => format!("number({})", self.nodes(depth)),
            2 => format!("count({})", self.nodes(depth)),
            3 => format!("sum({}/@k)", self.path(depth)),
            4 => format!("string-length({})", self.text(depth - 1)),
            5 => format!("{}(-{})", self.pick(&["floor", "ceiling", "round", "number"]), self.any(depth - 1)),
            _ => {
                let operator = self.pick(&["+", "-", "*", "div", "mod"]);
                format!("({} {operator} {})", self.any(depth - 1), self.number(depth - 1))
            }
        }
    }

    /// Only counts are turned into text: libxml2 writes other numbers with 15 digits and with exponents.
    fn text(&mut self, depth: usize) -> String {
        match self.below(if depth == 0 { 4 } else { 9 }) {
            0 | 1 => format!("'{}'", self.pick(&VALUES)),
            2 => format!("{}({})", self.pick(&["string", "normalize-space"]), self.nodes(depth)),
            3 => format!("{}({})", self.pick(&["name", "local-name", "namespace-uri"]), self.nodes(depth)),
            4 => format!("concat({}, '/', count({}))", self.text(depth - 1), self.nodes(depth - 1)),
            5 => format!("substring({}, {}, {})", self.text(depth - 1), self.number(0), self.number(depth - 1)),
            6 => format!("translate({}, {}, {})", self.text(depth - 1), self.text(0), self.text(0)),
            _ => format!("substring-{}({}, {})", self.pick(&["before", "after"]), self.text(depth - 1), self.text(0)),
        }
    }
}
