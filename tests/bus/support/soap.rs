//! Envelopes and faults, made and read as plain text, so that no test leans on the product's own parser.

use super::Http;

pub const SOAP11: &str = "http://schemas.xmlsoap.org/soap/envelope/";
pub const SOAP12: &str = "http://www.w3.org/2003/05/soap-envelope";
pub const WSA: &str = "http://www.w3.org/2005/08/addressing";

/// SOAP 1.1, with the prefix `s`.
pub fn envelope(body: &str) -> String {
    format!("<s:Envelope xmlns:s=\"{SOAP11}\"><s:Body>{body}</s:Body></s:Envelope>")
}

pub fn envelope12(body: &str) -> String {
    envelope(body).replacen(SOAP11, SOAP12, 1)
}

pub fn envelope_with(header: &str, body: &str) -> String {
    envelope(body).replacen("<s:Body>", &format!("<s:Header>{header}</s:Header><s:Body>"), 1)
}

pub fn envelope12_with(header: &str, body: &str) -> String {
    envelope_with(header, body).replacen(SOAP11, SOAP12, 1)
}

/// A WS-Addressing header block, such as `MessageID`.
pub fn wsa(name: &str, value: &str) -> String {
    format!("<a:{name} xmlns:a=\"{WSA}\">{value}</a:{name}>")
}

/// A back end's SOAP 1.1 fault. `code` is `Client` or `Server`.
pub fn fault(code: &str, reason: &str) -> Http {
    let fault = format!("<s:Fault><faultcode>s:{code}</faultcode><faultstring>{reason}</faultstring></s:Fault>");
    Http::reply(500).soap(envelope(&fault))
}

/// The text of every `<name>`, for a name that is written just so and has no attributes.
pub fn texts(xml: &str, name: &str) -> Vec<String> {
    let (open, close) = (format!("<{name}>"), format!("</{name}>"));
    xml.split(&open).skip(1).filter_map(|rest| Some(rest.split_once(&close)?.0.to_owned())).collect()
}

impl Http {
    /// The text of the first `<name>` in the body.
    pub fn element(&self, name: &str) -> Option<String> {
        texts(&self.text(), name).into_iter().next()
    }

    /// The stable code, if this is one of the bus's own faults.
    pub fn fault_code(&self) -> Option<String> {
        self.element("code").filter(|_| self.text().contains("<failure "))
    }

    #[track_caller]
    pub fn expect_status(self, status: u16) -> Self {
        assert_eq!(self.status(), status, "{self:?}");
        self
    }

    #[track_caller]
    pub fn expect_fault(self, status: u16, code: &str) -> Self {
        assert_eq!((self.status(), self.fault_code().as_deref()), (status, Some(code)), "{self:?}");
        self
    }

    /// Checks what one of the bus's faults says about delivery: `no`, `maybe`, `partly` or `yes`.
    #[track_caller]
    pub fn expect_sent(self, sent: &str) -> Self {
        assert_eq!(self.element("sent").as_deref(), Some(sent), "{self:?}");
        self
    }
}
