//! `wsmb console`.

use anyhow::{Context, Result};
use http::Method;

use super::client::{Client, Target};
use super::print;

pub fn run(target: &Target) -> Result<()> {
    let client = Client::new(target, "")?;
    let answer = client.call(Method::POST, "link", &Vec::new(), Vec::new())?;
    let link = answer["link"].as_str().context("the bus gave no link")?;
    print(format!("{}\n", client.url(&format!("../{link}"))?))
}
