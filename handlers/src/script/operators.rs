//! Text that is taken for a number. To Rhai, `"1500" > 1000` is false and `"1500" + 1` is `"15001"`, so a rule about
//! money would go wrong unnoticed.

use std::fmt::Display;

use rhai::{Engine, INT, ImmutableString};
use rust_decimal::Decimal;

use super::sandbox::{Fallible, stop};

const ADVICE: &str = "read the text with `number` or `parse_decimal`";

pub fn register(engine: &mut Engine) {
    // Otherwise Rhai's own operators come first.
    engine.set_fast_operators(false);
    between_text_and::<INT>(engine);
    between_text_and::<Decimal>(engine);
}

fn between_text_and<N: Display + Clone + Send + Sync + 'static>(engine: &mut Engine) {
    let compared = || -> Fallible<bool> { Err(stop(format!("a text is compared with a number; {ADVICE}"))) };
    for operator in ["==", "!=", "<", "<=", ">", ">="] {
        engine.register_fn(operator, move |_: &str, _: N| compared());
        engine.register_fn(operator, move |_: N, _: &str| compared());
    }
    engine
        .register_fn("+", |text: &str, number: N| words(text).map(|text| format!("{text}{number}")))
        .register_fn("+", |number: N, text: &str| words(text).map(|text| format!("{number}{text}")))
        .register_fn("+=", |text: &mut ImmutableString, number: N| -> Fallible<()> {
            *text = format!("{}{number}", words(text)?).into();
            Ok(())
        });
}

/// A text that a number can be joined to without looking like a sum.
fn words(text: &str) -> Fallible<&str> {
    match Decimal::from_str_exact(text.trim()) {
        Ok(_) => Err(stop(format!("`+` would join a number and a text of digits; {ADVICE}, or write `${{a}}${{b}}`"))),
        Err(_) => Ok(text),
    }
}
