//! The sample shop's warehouse: slow enough to show in a chart, and strict about its products.

use std::time::Duration;

use wsmb_xml::Node;

use super::shop::field;

pub const NAMESPACE: &str = "urn:shop:warehouse";
pub const PRODUCTS: [&str; 3] = ["kettle", "teapot", "cup"];

/// Mostly about ten milliseconds, and now and then far more.
pub fn delay() -> Duration {
    Duration::from_millis(4 + 2000 / (15 + u64::from(uuid::Uuid::new_v4().as_bytes()[0])))
}

pub fn answer(request: Node<'_>) -> Result<String, String> {
    let (operation, sku) = (request.name().local, field(request, "sku"));
    let text = match operation {
        "CheckStock" | "ReserveStock" if !PRODUCTS.contains(&&*sku) => {
            return Err(format!("there is no product {sku}; the warehouse has {}", PRODUCTS.join(", ")));
        }
        "CheckStock" => "in stock",
        "ReserveStock" => "reserved",
        "PrintLabel" => "printed",
        _ => return Err(format!("there is no operation {operation}")),
    };
    Ok(format!("<Answer xmlns=\"{NAMESPACE}\">{text}</Answer>"))
}
