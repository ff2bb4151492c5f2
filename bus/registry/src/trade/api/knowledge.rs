//! A federation's statements, its named queries, and SPARQL over its graph.

use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use wsmb_xml::relabel_as_utf8;

use super::{Answer, Refusal, Visit, conflict, missing, no_resource};
use crate::trade::is_name;
use crate::trade::records::{Sort, author};
use crate::trade::semantic::{Graph, Job, Table, Trouble, run};

const LONGEST_QUERY: usize = 64 << 10;
/// Of documents, and of queries, for each member.
const MOST: usize = 100;

#[derive(Deserialize)]
struct Form {
    query: String,
}

impl From<Trouble> for Refusal {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Refused(why) => why.into(),
            Trouble::Unavailable(why) => Self(StatusCode::SERVICE_UNAVAILABLE, why),
        }
    }
}

impl Visit<'_> {
    pub(super) async fn knowledge(&self, method: &str, path: &[&str]) -> Result<Answer, Refusal> {
        let (sort, name) = match path {
            ["sparql"] if matches!(method, "GET" | "POST") => return self.ask(method).await,
            ["statements", name @ ..] => (Sort::Statements, name),
            ["queries", name @ ..] => (Sort::Query, name),
            _ => return Err(no_resource()),
        };
        let value = match (method, name) {
            ("GET", []) => json!({ path[0]: self.listed(sort) }),
            ("GET", _) => return self.shown(sort, &name.join("/")),
            ("PUT", [name]) => self.install(sort, name).await?,
            ("DELETE", [name]) => self.remove(sort, &self.own(name)).await?,
            ("DELETE", [_, _]) if self.member.is_none() => self.remove(sort, &name.join("/")).await?,
            _ => return Err(no_resource()),
        };
        Ok(value.into())
    }

    /// Each member has names of its own, so none can take over a query that a service uses.
    fn own(&self, name: &str) -> String {
        self.member.map_or(name.to_owned(), |member| format!("{member}/{name}"))
    }

    /// What a caller has left behind, by being taken out of the configuration, is for the operator alone.
    fn is_shown(&self, name: &str) -> bool {
        self.member.is_none() || author(name).is_none_or(|own| self.market.is_member(own))
    }

    fn listed(&self, sort: Sort) -> Vec<Value> {
        let records = self.registry.records();
        let all = records.of(&self.market.rules.name).names(sort).filter(|(name, _)| self.is_shown(name));
        all.map(|(name, bytes)| json!({ "name": name, "member": author(name), "bytes": bytes })).collect()
    }

    fn shown(&self, sort: Sort, name: &str) -> Result<Answer, Refusal> {
        let found = self
            .registry
            .records()
            .of(&self.market.rules.name)
            .get::<String>(sort, name)
            .filter(|_| self.is_shown(name));
        let media_type = if sort == Sort::Query { "application/sparql-query" } else { "application/n-triples" };
        Ok(Answer {
            status: StatusCode::OK,
            media_type: media_type.into(),
            body: found.ok_or_else(|| unknown(name))?.0.into(),
        })
    }

    /// As the SPARQL 1.1 Protocol has it. A form without `query` is what `curl -d` makes of a plain query.
    async fn ask(&self, method: &str) -> Result<Answer, Refusal> {
        let query = match method {
            "GET" => self.request.parameters::<Form>()?.query,
            _ if self.request.media_type() == "application/sparql-query" => self.request.text()?,
            _ => serde_urlencoded::from_bytes(self.request.body)
                .map_or_else(|_| self.request.text(), |own: Form| Ok(own.query))?,
        };
        let (query, accept, rules) = (short(query)?, self.request.accept(), &self.market.rules);
        let job =
            || Job::Ask { graph: Graph::of(&self.market, self.registry.records().of(&rules.name)), query, accept };
        let (media_type, body) = run(job, &self.market, self.member, false).await?;
        Ok(Answer { status: StatusCode::OK, media_type, body })
    }

    async fn install(&self, sort: Sort, name: &str) -> Result<Value, Refusal> {
        is_name(name)?;
        let (name, limit) = (self.own(name), self.market.rules.bounds.statements);
        let text = if sort == Sort::Query { self.tried_query().await? } else { self.read_statements().await? };
        let installed = self.change(|records| {
            let others = records.names(sort).filter(|(own, _)| author(own) == self.member && *own != name);
            let (count, bytes) = others.fold((1, text.len()), |(count, bytes), (_, more)| (count + 1, bytes + more));
            if count > MOST || (sort == Sort::Statements && bytes > limit.0) {
                return Err(conflict(format!(
                    "a member can have {MOST} queries, and {MOST} documents of {limit} together"
                )));
            }
            Ok((vec![records.put(sort, &name, &text, i64::MAX)], ()))
        });
        installed.await?;
        Ok(if sort == Sort::Query {
            json!({ "name": name })
        } else {
            json!({ "name": name, "statements": text.lines().count() })
        })
    }

    async fn tried_query(&self) -> Result<String, Refusal> {
        let query = short(self.request.text()?)?;
        Table::of(self.registry, &self.market, query.clone(), self.member, false).await?;
        Ok(query)
    }

    /// Gives them as N-Triples.
    async fn read_statements(&self) -> Result<String, Refusal> {
        let (media_type, bounds) = (self.request.media_type().to_owned(), self.market.rules.bounds);
        if self.request.body.len() > bounds.statements.0 {
            return Err(Refusal(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("the document is larger than {}", bounds.statements),
            ));
        }
        let text = match media_type.ends_with("xml") {
            true => relabel_as_utf8(wsmb_xml::decode(self.request.body, None).map_err(|error| error.to_string())?.text)
                .to_string(),
            false => self.request.text()?,
        };
        let job = || {
            let state = self.market.state();
            let others = state.offers.values().filter(|offer| !self.owns(offer.terms.member.as_deref()));
            Job::Read { text, media_type, others: others.map(|offer| offer.name.to_string()).collect() }
        };
        let (_, triples) = run(job, &self.market, self.member, false).await?;
        if triples.is_empty() {
            return Err("the document has no statements; to remove one, delete it".to_owned().into());
        }
        Ok(String::from_utf8_lossy(&triples).into_owned())
    }

    async fn remove(&self, sort: Sort, name: &str) -> Result<Value, Refusal> {
        let removed = self.change(|records| {
            records.get::<String>(sort, name).ok_or_else(|| unknown(name))?;
            Ok((vec![records.remove(sort, name)], json!({ "removed": name })))
        });
        removed.await
    }
}

fn short(query: String) -> Result<String, Refusal> {
    if query.trim().is_empty() {
        return Err("the query is empty".to_owned().into());
    }
    let refusal = || Refusal(StatusCode::PAYLOAD_TOO_LARGE, "the query is longer than 64 KiB".into());
    Some(query).filter(|query| query.len() <= LONGEST_QUERY).ok_or_else(refusal)
}

fn unknown(name: &str) -> Refusal {
    missing(format!("nothing is stored as `{name:.200}`"))
}
