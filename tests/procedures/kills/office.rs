//! The departments of the example, and the books of what they have done.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use crate::harness::*;

#[derive(Default)]
struct Books {
    /// By order: each operation that was carried out, and who did it.
    done: HashMap<usize, Vec<(String, String)>>,
    /// The Idempotency-Keys of those.
    keys: HashSet<String>,
}

pub struct Office {
    backend: Backend,
    books: Arc<Mutex<Books>>,
}

/// The operation that is refused for an order, or at which it does not pass.
fn obstacle(order: usize) -> Option<&'static str> {
    ["Bill", "Pick", "Check", "Ship"].get(order % 20).copied()
}

fn verdict(order: usize) -> &'static str {
    if obstacle(order) == Some("Check") { "wrong" } else { "ok" }
}

impl Office {
    pub fn open() -> Self {
        let books = Arc::new(Mutex::new(Books::default()));
        let own = books.clone();
        let backend = Backend::start(move |request| {
            let (text, who) = (request.text(), request.target()[1..].to_owned());
            let operation = text.split("<o:").nth(1).unwrap().trim_end_matches('>').to_owned();
            let order: usize = request.element("o:order").unwrap().parse().unwrap();
            if who == "first-clerk" && operation == "Accept" && order.is_multiple_of(9) {
                return page(503);
            }
            let invoice = format!("I-{order}");
            let is_wrong = request.element("o:invoice").is_some_and(|given| given != invoice);
            if is_wrong || (obstacle(order) == Some(&operation) && operation != "Check") {
                return fault("Client", "refused");
            }
            let mut books = own.lock().unwrap();
            books.done.entry(order).or_default().push((operation, who));
            books.keys.insert(request.header("Idempotency-Key").unwrap().to_owned());
            reply(&format!(
                "<r xmlns='urn:shop:orders'><invoice>{invoice}</invoice><verdict>{}</verdict></r>",
                verdict(order)
            ))
        });
        Self { backend, books }
    }

    pub fn url(&self) -> String {
        self.backend.url()
    }

    pub fn requests(&self) -> usize {
        self.backend.count()
    }

    pub fn substitutions(&self) -> usize {
        self.books.lock().unwrap().done.values().flatten().filter(|(_, who)| who == "second-clerk").count()
    }

    /// A task's id ends with its key.
    pub fn has_done(&self, id: &str) -> bool {
        self.books.lock().unwrap().keys.iter().any(|key| id.ends_with(key))
    }

    /// What a lost reply would have said.
    pub fn look_up(&self, order: &str, name: &str) -> String {
        let order = order.parse().unwrap();
        match name {
            "invoice" => format!("I-{order}"),
            "verdict" => verdict(order).to_owned(),
            "accept.offer" => self.books.lock().unwrap().done[&order][0].1.replace("-clerk", ""),
            _ => panic!("the example has no ${name}"),
        }
    }

    /// Checks that each task of an order was done once and in its turn, or else undone once. Tells whether it completed.
    #[track_caller]
    pub fn judge(&self, order: usize, outcome: &Http) -> bool {
        let done = self.books.lock().unwrap().done[&order].clone();
        let story = done.iter().map(|(operation, _)| &**operation).collect::<Vec<_>>().join(" ");
        let both = ["Bill Pick", "Pick Bill"];
        let undone = |last: &str| {
            both.iter()
                .flat_map(|one| {
                    ["PutBack Refund", "Refund PutBack"].map(|two| format!("Accept {one} {last} {two} Reject"))
                })
                .collect()
        };
        let right: Vec<String> = match obstacle(order) {
            None => both.map(|one| format!("Accept {one} Check Ship File")).into(),
            Some("Bill") => ["Accept Reject", "Accept Pick PutBack Reject"].map(Into::into).into(),
            Some("Pick") => ["Accept Reject", "Accept Bill Refund Reject"].map(Into::into).into(),
            Some(_) => undone("Check"),
        };
        assert!(right.contains(&story), "order {order}: {story}");
        match obstacle(order) {
            None => assert_eq!(outcome.element("o:invoice"), Some(format!("I-{order}")), "{outcome:?}"),
            Some(_) => assert_eq!(
                (outcome.fault_code().as_deref(), &done[0].1),
                (Some("compensated"), &done[done.len() - 1].1)
            ),
        }
        obstacle(order).is_none()
    }
}
