//! The sample back end: an old SOAP 1.1 service, and its SOAP 1.2 successor with other names and actions.

use http::header::CONTENT_TYPE;
use http::{HeaderMap, Method, Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use wsmb_http::{Handler, Peer, Reply, text_reply};
use wsmb_soap::{Fault, FaultCode, Version};
use wsmb_xml::{Document, Node, escape_text};

use super::{ORDERS_WSDL, SALES_WSDL, WAREHOUSE_WSDL, warehouse};

/// The address in the sample contracts.
pub const USUAL_URL: &str = "http://127.0.0.1:8081";

const ORDERS: &str = "urn:shop:orders";
const SALES: &str = "urn:shop:sales:2";

pub struct Shop;

impl Handler for Shop {
    async fn handle(&self, request: Request<Incoming>, peer: &Peer) -> Reply {
        let (version, wsdl, media) = match request.uri().path() {
            "/v2/sales" => (Version::V12, SALES_WSDL, "application/soap+xml; charset=utf-8"),
            "/alerts" => return text_reply(StatusCode::ACCEPTED, "text/plain", ""),
            path if path.starts_with("/warehouse") => {
                tokio::time::sleep(warehouse::delay()).await;
                (Version::V11, WAREHOUSE_WSDL, "text/xml; charset=utf-8")
            }
            _ => (Version::V11, ORDERS_WSDL, "text/xml; charset=utf-8"),
        };
        if request.method() == Method::GET {
            return text_reply(StatusCode::OK, "text/xml", wsdl.replace(USUAL_URL, &format!("http://{}", peer.local)));
        }
        let (head, body) = request.into_parts();
        let bytes = Limited::new(body, 32 << 20).collect().await.map(|all| all.to_bytes()).unwrap_or_default();
        let document = Document::read_file(&bytes, None).map_err(|error| error.to_string());
        match document.and_then(|document| answer(&document, version, &head.headers)) {
            Ok(body) => {
                let namespace = version.namespace();
                let envelope = format!("<s:Envelope xmlns:s=\"{namespace}\"><s:Body>{body}</s:Body></s:Envelope>\n");
                text_reply(StatusCode::OK, media, envelope)
            }
            Err(reason) => {
                let fault = Fault {
                    code: FaultCode::Sender,
                    subcodes: Vec::new(),
                    reason,
                    language: None,
                    actor: None,
                    detail: None,
                };
                let status = StatusCode::from_u16(fault.code.status(version)).unwrap_or_default();
                text_reply(status, media, fault.envelope(version, ""))
            }
        }
    }
}

fn answer(document: &Document, version: Version, headers: &HeaderMap) -> Result<String, String> {
    let body =
        document.element().child(version.namespace(), "Body").ok_or(format!("this service speaks SOAP {version}"))?;
    let request = body.elements().next().ok_or("the Body is empty")?;
    if request.name().namespace == warehouse::NAMESPACE {
        return warehouse::answer(request);
    }
    let (name, media) = (request.name(), headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or(""));
    if version == Version::V12 && !media.contains(&format!("action=\"{SALES}/{}\"", name.local)) {
        return Err("the action does not fit the request".to_owned());
    }
    let (id_name, state_name) = if version == Version::V11 { ("orderId", "status") } else { ("reference", "state") };
    let id = field(request, id_name);
    let (state, rest) = match (version, name.namespace, name.local) {
        (Version::V11, ORDERS, "PlaceOrder") => {
            ("accepted", format!("<total>{:.2}</total>", total(request, "quantity", "price")))
        }
        (Version::V12, SALES, "SubmitSale") => {
            ("booked", format!("<amount>{:.2}</amount>", total(request, "count", "unitPrice")))
        }
        (Version::V11, ORDERS, "GetStatus") | (Version::V12, SALES, "QuerySale") if id.starts_with("A-") => {
            ("shipped", String::new())
        }
        (Version::V11, ORDERS, "GetStatus") | (Version::V12, SALES, "QuerySale") => {
            return Err(format!("there is no order {id}"));
        }
        _ => return Err(format!("there is no operation {name}")),
    };
    let (local, id) = (name.local, escape_text(&id));
    Ok(format!(
        "<{local}Response xmlns=\"{}\"><{id_name}>{id}</{id_name}><{state_name}>{state}</{state_name}>{rest}</{local}Response>",
        name.namespace
    ))
}

pub fn field(parent: Node<'_>, local: &str) -> String {
    parent.child(parent.name().namespace, local).map(|child| child.text().trim().to_owned()).unwrap_or_default()
}

fn total(order: Node<'_>, quantity: &str, price: &str) -> f64 {
    order
        .elements()
        .filter_map(|line| Some(field(line, quantity).parse::<f64>().ok()? * field(line, price).parse::<f64>().ok()?))
        .sum()
}
