//! Why each offer would win or lose. Nothing is bound, and no turn is taken.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use wsmb_pipeline::options::{Limits, nearest};
use wsmb_pipeline::{Bounds, Context, Message};
use wsmb_soap::wsdl::Identity;
use wsmb_soap::{Payload, Version};
use wsmb_xml::xpath::Scalar;

use super::{Refusal, Visit, forbidden, missing};
use crate::pool::Choose;
use crate::trade::binding::Binding;
use crate::trade::choosing::{Judge, Question};
use crate::trade::offer::{Offer, Way};
use crate::trade::trader::Wish;
use crate::trade::{Inquiry, Market};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Asked {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(rename = "where")]
    test: Option<String>,
    choose: Option<Choose>,
    by: Option<String>,
    operation: Option<String>,
    lookup: Option<String>,
    #[serde(default)]
    with: BTreeMap<String, String>,
    /// A service or a named destination, whose `trader:` destinations are to be explained.
    service: Option<String>,
    /// An envelope for them to read.
    message: Option<String>,
}

impl Visit<'_> {
    pub(super) async fn explain(&self) -> Result<Value, Refusal> {
        let asked: Asked = self.request.json()?;
        let Some(service) = &asked.service else {
            let kind = asked.kind.ok_or_else(|| "name a `type` or a `service`".to_owned())?;
            let known = self.market.rules.kind(&kind)?;
            let inquiry = Inquiry::of_caller(known, asked.test.as_deref(), asked.choose, asked.by.as_deref())?;
            let lookup = asked.lookup.map(|query| (query, asked.with.into_iter().collect()));
            let wish = Wish { inquiry: Arc::new(inquiry), lookup, ..Wish::default() };
            asked.operation.iter().try_for_each(|name| known.check_operation(name))?;
            return self.weigh(&self.market, &kind, &wish, None, asked.operation.as_deref()).await;
        };
        if self.member.is_some() {
            return Err(forbidden("only the operator sees the bus's services"));
        }
        let (markets, mut all, mut inquiries) = (self.registry.markets(), Vec::new(), Vec::new());
        for market in &markets {
            all.extend(market.rules.traders.iter().map(|(owner, trader)| (market, owner.as_str(), trader)));
        }
        let advice = nearest(service, all.iter().map(|(_, owner, _)| *owner));
        all.retain(|(_, owner, _)| owner == service);
        for (market, _, trader) in all {
            let mut message = sample(asked.message.as_deref())?;
            let contract = market.rules.kind(&trader.kind)?.contract.as_ref();
            let operation = match contract.map(|contract| message.identify(contract, None)).transpose()? {
                Some(Identity::Known(operation)) => Some(operation.name.as_str()),
                _ => asked.operation.as_deref(),
            };
            (message.context.service, message.context.operation) =
                (Some(service.as_str().into()), operation.map(Arc::from));
            let wish = trader.wish(&mut message)?;
            inquiries.push(self.weigh(market, &trader.kind, &wish, Some(&message), operation).await?);
        }
        if inquiries.is_empty() {
            return Err(missing(format!("`{service:.100}` is no service or destination with a `trader:`; {advice}")));
        }
        Ok(json!({ "inquiries": inquiries }))
    }

    async fn weigh(
        &self,
        market: &Market,
        kind: &str,
        wish: &Wish,
        message: Option<&Message>,
        operation: Option<&str>,
    ) -> Result<Value, Refusal> {
        let binding = Binding::new(self.registry, market, kind, wish);
        let found = match &wish.lookup {
            Some((query, with)) => Some(market.look_up(self.registry, query, with).await?),
            None => None,
        };
        binding.among_linked(|| std::future::ready(Ok(None::<()>))).await?;
        let (stand, inquiry) = (binding.stand, &*wish.inquiry);
        let question = Question { kind: &stand.kind, inquiry, message, operation, found: found.as_deref() };
        let weigh = || {
            question.judging(|judge| {
                let offers =
                    stand.own.all().into_iter().chain(stand.linked.all()).filter(|own| own.is_leased(judge.now));
                offers.map(|offer| Weighed::new(offer, judge)).collect()
            })
        };
        let mut weighed: Vec<Weighed> = inquiry.over(|| stand.own.len() + stand.linked.len(), weigh).await?;
        weighed.sort_by(|a, b| {
            a.tier().cmp(&b.tier()).then(a.score.total_cmp(&b.score)).then(a.offer.since.cmp(&b.offer.since))
        });
        let level =
            |own: &&Weighed| own.unfit.is_none() && (own.tier(), own.score) == (weighed[0].tier(), weighed[0].score);
        let best = weighed.iter().take_while(level).count();
        let offers = weighed.iter().enumerate().map(|(place, own)| {
            let (verdict, why) = match &own.unfit {
                Some(why) => ("unfit", why.clone()),
                None if place < best => (if best == 1 { "wins" } else { "could win" }, own.why_ahead(inquiry, best)),
                None => ("loses", own.why_behind(inquiry, &weighed[0])),
            };
            let score = inquiry.by.as_ref().map(|_| own.score).filter(|score| score.is_finite());
            json!({ "name": own.offer.name, "score": score, "verdict": verdict, "why": why })
        });
        let [test, by] = [&inquiry.test, &inquiry.by].map(|own| own.as_ref().map(|own| own.xpath().source()));
        Ok(json!({
            "federation": Some(&market.rules.name).filter(|name| !name.is_empty()),
            "type": kind,
            "where": test,
            "choose": inquiry.choose,
            "by": by,
            "winner": (best == 1).then(|| &weighed[0].offer.name),
            "offers": offers.collect::<Vec<_>>(),
        }))
    }
}

/// Without a text, a request with an empty Body.
fn sample(text: Option<&str>) -> Result<Message, Refusal> {
    let empty = || format!("<s:Envelope xmlns:s=\"{}\"><s:Body/></s:Envelope>", Version::V11.namespace());
    let payload = Payload::new(Version::V11, text.map_or_else(empty, str::to_owned));
    let message = Message::own_request(payload, Context::new(None), "", &Bounds::new(Limits::default()));
    message.envelope()?;
    Ok(message)
}

struct Weighed {
    offer: Arc<Offer>,
    unfit: Option<String>,
    is_full: bool,
    score: f64,
}

impl Weighed {
    fn new(offer: Arc<Offer>, judge: &Judge<'_>) -> Self {
        let Question { kind, inquiry, operation, .. } = judge.question;
        let unfit = if !judge.is_exported(&offer) {
            Some(format!("it does not export {}", operation.unwrap_or("")))
        } else if !judge.is_found(&offer) {
            Some("the query does not select it".into())
        } else if offer.terms.healthy == Some(false) {
            Some("it is reported as unhealthy".into())
        } else if !offer.is_healthy() {
            Some("it keeps failing, so its breaker is open".into())
        } else if !judge.passes(&offer) {
            let read = inquiry.test.iter().flat_map(|test| test.xpath().variables()).filter(|name| kind.varies(name));
            let values = read.map(|name| match offer.value(name) {
                Some(Scalar::Text(text)) => format!("; ${name} is '{text}'"),
                Some(value) => format!("; ${name} is {value}"),
                None => format!("; it has no ${name}"),
            });
            Some(format!("`where` does not hold{}", values.collect::<String>()))
        } else {
            None
        };
        Self { unfit, is_full: offer.capacity().is_some_and(|own| !own.has_room()), score: judge.score(&offer), offer }
    }

    fn tier(&self) -> (bool, bool, bool) {
        (self.unfit.is_some(), matches!(self.offer.way, Way::Link(_)), self.is_full)
    }

    fn why_ahead(&self, inquiry: &Inquiry, equals: usize) -> String {
        match (inquiry.choose, equals) {
            (Choose::First, 1) => "it is the first that fits".into(),
            (Choose::Best, 1) if inquiry.by.is_some() => format!("{} is the lowest", self.measure(inquiry)),
            (Choose::Best, 1) => "it is the least loaded".into(),
            (_, 1) => "no other is as fit".into(),
            (Choose::Random, _) => format!("it is one of {equals} that are drawn from"),
            _ => format!("it is one of {equals} that take turns"),
        }
    }

    fn why_behind(&self, inquiry: &Inquiry, winner: &Self) -> String {
        let (own, best, name) = (self.tier(), winner.tier(), &winner.offer.name);
        match inquiry.choose {
            _ if own.1 != best.1 => "it is a linked bus's, and an offer of this bus fits".into(),
            _ if own.2 != best.2 => "it is at its capacity".into(),
            Choose::First => format!("{name} comes before it"),
            _ if inquiry.by.is_none() => format!("{name} is less loaded"),
            _ => format!("{} is above the {} of {name}", self.measure(inquiry), Scalar::Number(winner.score)),
        }
    }

    fn measure(&self, inquiry: &Inquiry) -> String {
        let by = inquiry.by.as_ref().map_or("", |by| by.xpath().source());
        if self.score.is_finite() {
            format!("{by} = {}", Scalar::Number(self.score))
        } else {
            format!("{by}, which is no number,")
        }
    }
}
