//! What a script keeps from one message to the next.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hashlink::LinkedHashMap;
use rhai::{Dynamic, Map};
use wsmb_pipeline::{Code, Failure, lock};

/// What each item counts as, beside its text.
const ITEM: usize = 32;
const DEPTH: usize = 16;

/// A script holds the lock for all of its run, so that no update is lost.
pub type State = Arc<tokio::sync::Mutex<Map>>;

/// A service, and one of its callers if each has its own state.
pub type Owner = (Option<Arc<str>>, Option<Arc<str>>);

/// Each with its last use, the earliest first.
#[derive(Default)]
pub struct States(Mutex<LinkedHashMap<Owner, (Instant, State)>>);

impl States {
    /// Renews the owner's lease. A state that is still leased is never given up for another.
    pub fn of(&self, owner: Owner, lease: Duration, most: usize) -> Result<State, Failure> {
        let mut all = lock(&self.0);
        while all.front().is_some_and(|(_, (used, state))| used.elapsed() > lease && Arc::strong_count(state) == 1) {
            all.pop_front();
        }
        let state = match all.remove(&owner) {
            Some((used, state)) if used.elapsed() <= lease || Arc::strong_count(&state) > 1 => state,
            _ if all.len() >= most => {
                let failure = Failure::new(Code::Overloaded, "the service has too many callers; try again later");
                return Err(failure.because(format!("the script has a state for its `max_callers` of {most}")));
            }
            _ => State::default(),
        };
        all.insert(owner, (Instant::now(), state.clone()));
        Ok(state)
    }
}

/// About how many bytes a state takes. `None` if it holds what cannot be kept, such as a node of one message.
pub fn size(value: &Dynamic, depth: usize) -> Option<usize> {
    let content = if depth > DEPTH {
        return None;
    } else if let Ok(map) = value.as_map_ref() {
        map.iter().map(|(key, value)| Some(key.len() + size(value, depth + 1)?)).sum::<Option<_>>()?
    } else if let Ok(items) = value.as_array_ref() {
        items.iter().map(|item| size(item, depth + 1)).sum::<Option<_>>()?
    } else if let Ok(text) = value.as_immutable_string_ref() {
        text.len()
    } else if value.is_int() || value.is_decimal() || value.is_bool() || value.is_char() || value.is_unit() {
        0
    } else {
        return None;
    };
    Some(ITEM + content)
}
