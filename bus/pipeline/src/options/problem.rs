use std::fmt;

use super::Place;

/// A mistake in the configuration, or a warning about it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub place: Place,
    pub message: String,
}

impl Place {
    pub fn problem(&self, message: impl fmt::Display) -> Problem {
        Problem { place: self.clone(), message: message.to_string() }
    }

    /// The problem that there is no `kind` called `name`, with a suggestion.
    pub fn unknown<'a>(&self, kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Problem {
        self.problem(format!("unknown {kind} `{name}`; {}", nearest(name, known)))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.message)
    }
}

/// Advice for someone who wrote `name`: the closest of the known names, or else which there are.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 16;
    let known: Vec<&str> = known.into_iter().collect();
    let distance = |other: &str| strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
    match known.iter().min_by_key(|other| distance(other)) {
        None => "none is defined".to_owned(),
        Some(best) if distance(best) <= name.len().div_ceil(3) => format!("did you mean `{best}`?"),
        Some(_) if known.len() > SHOWN => format!("expected one of {}, ...", known[..SHOWN].join(", ")),
        Some(_) => format!("expected one of {}", known.join(", ")),
    }
}
