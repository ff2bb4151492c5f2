use std::num::NonZeroUsize;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{List, Located, Map, Place, Short, Shorthand, Span};
use wsmb_registry::trade::{Bounds, Kind};

use super::{DestinationOptions, EntranceOptions, Role, ServiceOptions, StepList, To};

/// What `trader:TYPE` chooses from. See [the trader](trader.md) and [federations](federations.md).
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Registry")]
pub(crate) struct RegistryOptions {
    /// Kinds of service, by name.
    pub types: Map<TypeOptions>,
    /// Offers outside federations, by name.
    pub offers: Map<OfferOptions>,
    /// Where the offers that are exported at run time may be. Each entry allows its URL and the paths below it, and
    /// `*` can stand for the port or a label of the host. Its other keys hold for every offer there. Default: nowhere.
    pub addresses: Option<Located<To>>,
    /// Federations on other buses, by name, which are asked when no offer here fits.
    pub links: Map<LinkOptions>,
    /// Bounds on what is asked for at run time.
    pub limits: Option<Located<Bounds>>,
    /// Groups of callers with offers of their own, by name.
    pub federations: Map<FederationOptions>,
}

/// A kind of service.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Type")]
pub(crate) struct TypeOptions {
    /// Its contract, as a file or a URL. A federation needs one. Default: that of its supertype.
    pub wsdl: Option<Located<String>>,
    /// Its supertype, whose properties it has too, and whose callers its offers serve.
    pub extends: Option<Located<String>>,
    /// What its offers can say of themselves, by name: each a `number`, a `text` or a `boolean`.
    pub properties: Map<Kind>,
}

/// An instance of a type. It has one of `url`, `to` and `bridge`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Offer")]
pub(crate) struct OfferOptions {
    /// The name of its type.
    #[serde(rename = "type")]
    pub kind: Located<String>,
    /// Where it is. An HTTP URL gets the keys of the first entry of `addresses` that allows it, if any does.
    pub url: Option<Located<String>>,
    /// A destination with keys and metrics of its own, or the name of one.
    pub to: Option<Located<Short<DestinationOptions>>>,
    /// In a federation: another federation, which serves it for as long as its `member` is in both.
    pub bridge: Option<Located<String>>,
    /// Values for the properties of its type.
    #[serde(default)]
    pub properties: Map<Located<String>>,
    /// The most requests that it is sent at once. Only an offer that has one can be reserved.
    pub capacity: Option<NonZeroUsize>,
    /// In a federation: the operations that it exports.
    pub operations: Option<List<String>>,
    /// In a federation: whose it is. It is not used while that one is no member.
    pub member: Option<String>,
}

/// The way to a federation on another bus.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Link")]
pub(crate) struct LinkOptions {
    /// Its URL, as in `https://east:8443/federations/marketing`, with the `credentials` or `tls` that this bus is known by.
    pub to: Located<Short<DestinationOptions>>,
    /// The types that may be asked for, and sent, there.
    pub types: List<Located<String>>,
    /// The most links between this bus and an offer, up to 5. Default: 1, for the other bus's own offers.
    pub hops: Option<Located<usize>>,
    /// How long a message waits to learn what the other bus offers. Default: `2s`.
    pub deadline: Option<Span>,
}

/// Callers who find and call one another's offers, at `/federations/NAME/TYPE`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Federation")]
pub(crate) struct FederationOptions {
    /// The callers who are members until they leave, or `known` for all.
    pub members: List<Located<String>>,
    /// Further callers, who are members once they have joined.
    pub admits: List<Located<String>>,
    /// The types that it trades. Default: all that have a contract.
    pub types: Option<List<Located<String>>>,
    /// Where its members' offers may be, written like the registry's `addresses`. Default: nowhere.
    pub addresses: Option<Located<To>>,
    /// Offers that it has from the start, by name.
    pub offers: Map<OfferOptions>,
    /// Federations on other buses, by name, which are asked when no offer here fits.
    pub links: Map<LinkOptions>,
    /// What other buses may use, by the caller that each is known as.
    pub shares: Map<ShareOptions>,
    /// Default: those of the registry.
    pub limits: Option<Located<Bounds>>,
    /// Steps that run first of all, before the caller is known.
    pub on_receive: Arc<StepList>,
    /// Steps for each request.
    pub request: Arc<StepList>,
    /// Steps for each reply.
    pub response: Arc<StepList>,
    /// Steps that run last of all, on replies and on the bus's own faults.
    pub on_send: Arc<StepList>,
}

/// What a linked bus may use.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Share")]
pub(crate) struct ShareOptions {
    /// The types.
    pub types: List<Located<String>>,
    /// Only these operations. Default: all that an offer exports.
    pub operations: Option<List<Located<String>>>,
    /// Only those of the federation's own offers for which this XPath on their properties holds.
    #[serde(rename = "where")]
    pub test: Option<Located<String>>,
    /// Also the offers that the federation has from its own `links`.
    #[serde(default)]
    pub onward: bool,
}

/// Messages with the same key go to the same offer. Short form: the `key` alone.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Session")]
pub(crate) struct SessionOptions {
    /// An XPath. Each caller has keys of its own, and a message whose key is empty is bound by itself.
    pub key: Located<String>,
    /// How long a session lasts after its last message. Default: `10m`.
    pub lease: Option<Span>,
    /// Destinations that give the same name share their sessions. Default: only those of one service that have the same
    /// `where` do.
    pub name: Option<String>,
}

impl Shorthand for SessionOptions {
    const KEY: &[&str; 1] = &["key"];
}

/// Only the offers that a [named query](semantic-lookup.md) selects. Short form: the `query` alone.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Lookup")]
pub(crate) struct LookupOptions {
    /// `MEMBER/NAME`, or `NAME` for one that the operator has installed.
    pub query: String,
    /// An XPath for each of some variables of the query. Only the rows in which they have these values count.
    #[serde(default)]
    pub with: Map<Located<String>>,
}

impl Shorthand for LookupOptions {
    const KEY: &[&str; 1] = &["query"];
}

/// The name of the service that a federation has for a type.
pub(crate) fn door_name(federation: &str, kind: &str) -> String {
    format!("{federation}/{kind}")
}

impl RegistryOptions {
    /// A type and its supertypes, up to one that is unknown or has been met before.
    pub fn lineage(&self, name: &str) -> Vec<&(Located<String>, TypeOptions)> {
        let (mut lineage, mut next): (Vec<&(Located<String>, TypeOptions)>, _) = (Vec::new(), Some(name));
        while let Some(found) = self.types.0.iter().find(|(own, _)| Some(own.as_str()) == next) {
            if lineage.iter().any(|(own, _)| own.value == found.0.value) {
                break;
            }
            lineage.push(found);
            next = found.1.extends.as_ref().map(|above| above.as_str());
        }
        lineage
    }

    pub fn wsdl(&self, kind: &str) -> Option<&Located<String>> {
        self.lineage(kind).into_iter().find_map(|(_, own)| own.wsdl.as_ref())
    }

    /// The types that a federation trades, less those that it names by mistake.
    pub fn types_of<'o>(&'o self, federation: &'o FederationOptions) -> impl Iterator<Item = &'o str> {
        let is_named = |kind: &str| federation.types.as_ref().is_none_or(|all| all.iter().any(|own| own.value == kind));
        self.types.names().filter(move |kind| self.wsdl(kind).is_some() && is_named(kind))
    }

    /// A service for each type of each federation, so that its traffic is admitted, counted and watched like any other.
    pub fn doors(&self) -> Vec<(Located<String>, ServiceOptions)> {
        fn at<T>(place: &Place, value: T) -> Located<T> {
            Located { value, place: place.clone() }
        }
        let mut doors = Vec::new();
        for (name, own) in &self.federations.0 {
            let callers = own.members.iter().chain(&*own.admits).chain(own.shares.0.iter().map(|(bus, _)| bus));
            for kind in self.types_of(own) {
                let (place, door) = (&name.place, door_name(name, kind));
                let to = DestinationOptions {
                    url: Some(at(place, format!("trader:{kind}"))),
                    federation: Some(name.clone()),
                    role: Role::Door,
                    ..DestinationOptions::default()
                };
                let from = EntranceOptions { url: at(place, format!("/federations/{door}")), ..Default::default() };
                let service = ServiceOptions {
                    door: Some((name.value.clone(), kind.to_owned())),
                    wsdl: self.wsdl(kind).cloned(),
                    from: Some(List(vec![Short(from)])),
                    callers: Some(List(callers.clone().cloned().collect())),
                    on_receive: own.on_receive.clone(),
                    request: own.request.clone(),
                    to: Some(at(place, To(List(vec![at(place, Short(to))])))),
                    response: own.response.clone(),
                    on_send: own.on_send.clone(),
                    ..ServiceOptions::default()
                };
                doors.push((at(place, door), service));
            }
        }
        doors
    }
}
