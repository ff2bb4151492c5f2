//! The paths, names and replies that a script uses. They must be written out, so that they are checked with the
//! configuration, and so that no text from a message is ever taken for one.

use std::collections::HashMap;
use std::sync::Arc;

use rhai::{AST, ASTNode, Engine, Expr, Stmt};
use wsmb_pipeline::options::{Located, Problem};
use wsmb_pipeline::{Expression, Targets};

use super::Options;
use crate::respond::Template;
use crate::set::variable_name;
use crate::{Setup, Site, setup};

const CHECKED: [&str; 12] = [
    "text",
    "holds",
    "variable",
    "number",
    "sum",
    "count",
    "nodes",
    "set_text",
    "set_header",
    "set_variable",
    "route",
    "respond",
];

/// What Rhai calls like a function, and does not list as one.
const KEYWORDS: [&str; 5] = ["call", "type_of", "is_def_var", "is_def_fn", "is_shared"];

#[derive(Default)]
pub struct Literals {
    pub paths: HashMap<String, Expression>,
    pub variables: HashMap<String, Arc<str>>,
    pub replies: HashMap<String, Template>,
    pub routes: HashMap<String, Targets>,
}

impl Literals {
    pub fn of<To>(
        engine: &Engine,
        script: &AST,
        options: &Options<To>,
        site: &Site<'_>,
        setup: &mut dyn Setup<To>,
    ) -> Result<Self, Problem> {
        let (mut own, calls) = (Self::default(), checked_calls(engine, script, &options.file)?);
        calls.iter().filter(|(name, _)| name == "set_variable").for_each(|(_, name)| setup.define_variable(name));
        for (name, to) in options.routes.iter().flat_map(|routes| &routes.0) {
            site.only_in("request", "script: {routes}")?;
            own.routes.insert(name.value.clone(), setup.targets(to, &format!("script {}", name.value), site)?);
        }
        for (function, text) in calls {
            let key = text.value.clone();
            match function.as_str() {
                "text" | "holds" => drop(own.paths.insert(key, setup.expression(&text)?)),
                "variable" => {
                    let path = Located { value: format!("${key}"), ..text };
                    own.paths.insert(path.value.clone(), setup.expression(&path)?);
                }
                "set_header" => drop(setup::header(&text)?),
                "set_variable" => drop(own.variables.insert(key, variable_name(&text)?)),
                "route" if own.routes.contains_key(&key) => {}
                "route" => {
                    return Err(text.place.unknown("entry of `routes`", &key, own.routes.keys().map(String::as_str)));
                }
                "respond" => {
                    Site { place: &text.place, ..*site }.only_in("request", "respond")?;
                    own.replies.insert(key, Template::new(&text, site, setup)?);
                }
                _ => {
                    let path = setup.expression(&text)?;
                    if !path.selects_nodes() {
                        let why = "must select nodes. XPath reckons in floating point, so do sums in the script";
                        return Err(text.place.problem(format!("the path of `{function}` {why}")));
                    }
                    own.paths.insert(key, path);
                }
            }
        }
        Ok(own)
    }
}

/// Each call of a checked function, with its first argument. A call of a function that does not exist is a mistake.
fn checked_calls(
    engine: &Engine,
    script: &AST,
    file: &Located<String>,
) -> Result<Vec<(String, Located<String>)>, Problem> {
    let mut names = engine.collect_fn_metadata(None, |function| Some(function.metadata.name.to_string()), true);
    names.extend(script.iter_functions().map(|own| own.name).chain(KEYWORDS).map(str::to_owned));
    // A map can hold the script's own functions, which are then its methods under any name.
    let has_functions = script.iter_functions().next().is_some();
    let mut found = Vec::new();
    script.walk(&mut |path: &[ASTNode<'_>]| {
        let (call, at, is_method) = match path.last() {
            Some(ASTNode::Stmt(Stmt::FnCall(call, at)) | ASTNode::Expr(Expr::FnCall(call, at))) => (call, at, false),
            Some(ASTNode::Expr(Expr::MethodCall(call, at))) => (call, at, true),
            _ => return true,
        };
        let name = call.name.as_str();
        let place = setup::place_in(file, at.line().unwrap_or(0), at.position().unwrap_or(1));
        let is_replaced = script.iter_functions().any(|own| own.name == name && own.params.len() == call.args.len());
        let may_be_unlisted = !name.starts_with(char::is_alphabetic) || (is_method && has_functions);
        if !may_be_unlisted && !names.iter().any(|known| known == name) {
            found.push(Err(place.unknown("function", name, names.iter().map(String::as_str))));
        } else if CHECKED.contains(&name) && !is_replaced {
            found.push(match call.args.first() {
                Some(Expr::StringConstant(text, _)) => {
                    Ok((name.to_owned(), Located { value: text.to_string(), place }))
                }
                _ => Err(place.problem(format!(
                    "the first argument of `{name}` must be written out in quotes; \
                         hand values to it with `set_variable`"
                ))),
            });
        }
        true
    });
    found.into_iter().collect()
}
