//! Where the action and the SOAP version stand in a Content-Type.

use std::borrow::Cow;

use crate::payload::Changes;
use crate::{Envelope, MediaType, Payload, Version, media};

/// A SOAPAction value, which is always quoted, even when empty (WS-I BP R1109, R2745).
pub fn quote_action(action: &str) -> String {
    media::quote(action)
}

/// The action in a SOAPAction value, quoted or not.
pub fn unquote_action(value: &str) -> Cow<'_, str> {
    media::unquote(value.trim_ascii())
}

const XOP: &str = "application/xop+xml";

impl Envelope {
    /// Every `action` parameter: of the Content-Type (RFC 3902), and in a package of the types nested in it.
    pub fn action_parameters(&self) -> Vec<Cow<'_, str>> {
        let outer = self.payload().media();
        let mut actions: Vec<_> = outer.all("action").collect();
        if self.opened.package.is_some() {
            let root = self.xml_media();
            actions.extend(root.all("action"));
            for nested in outer.all("start-info").chain(outer.all("type")).chain(root.all("type")) {
                actions.extend(MediaType(&nested).all("action").map(|action| action.into_owned().into()));
            }
        }
        actions
    }

    /// The payload with the media types of the envelope's version, and in SOAP 1.2 with `action`.
    pub fn relabelled(&self, action: &str) -> Payload {
        let plain = self.version().media_type();
        let action = Some(action).filter(|action| !action.is_empty() && self.version() == Version::V12);
        let with_action = |media: String| MediaType(&media).with("action", action);
        let same =
            if self.charset_overridden { self.encode(self.decoded.text.clone(), true) } else { Changes::default() };
        let (outer, xml) = (self.payload().media(), same.xml_type.as_deref().map_or(self.xml_media(), MediaType));
        let (xml_type, package_type) = if xml.is(XOP) {
            let nested = with_action(plain.to_owned());
            let xml_type = MediaType(&xml.with("action", None)).with("type", Some(&nested));
            (xml_type, outer.with("start-info", Some(&nested)))
        } else {
            let package_type = MediaType(&outer.with("start-info", None)).with("type", Some(plain));
            (with_action(xml.with_essence(plain)), package_type)
        };
        self.repack(Changes { xml_type: Some(xml_type), package_type: Some(with_action(package_type)), ..same })
    }
}
