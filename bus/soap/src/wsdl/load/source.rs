use std::fmt;
use std::path::Path;

use percent_encoding::percent_decode_str;
use url::{Origin, Url};

use crate::wsdl::LoadError;

/// Where a document is: a file, or an `http` or `https` URL. Credentials are kept apart and never shown.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Source {
    pub(super) url: Url,
    login: Option<Login>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Login {
    origin: Origin,
    user: String,
    password: String,
}

impl Source {
    /// Reads a URL, or a path relative to the folder `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self, LoadError> {
        let text = text.trim();
        let url = match text.split_once("://") {
            Some((scheme, rest)) => {
                let shown = format!("{scheme}://{}", rest.rsplit('@').next().unwrap_or(rest));
                let url = Url::parse(text).map_err(|error| LoadError::new(&shown, format!("not a URL: {error}")))?;
                if !matches!(url.scheme(), "http" | "https" | "file") {
                    return Err(LoadError::new(shown, "give a file's path, or an http:// or https:// URL"));
                }
                url
            }
            None => {
                let path = base.join(text);
                // A URL would resolve `..` without regard to symbolic links.
                let climbs = path.components().any(|component| component == std::path::Component::ParentDir);
                let path = path.canonicalize().ok().filter(|_| climbs).unwrap_or(path);
                let url = std::path::absolute(path).ok().and_then(|path| Url::from_file_path(path).ok());
                url.ok_or_else(|| LoadError::new(text, "not a usable path"))?
            }
        };
        Ok(Self::of(url))
    }

    pub(super) fn of(url: Url) -> Self {
        Self::new(url, None)
    }

    fn new(mut url: Url, inherited: Option<Login>) -> Self {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let own = (!url.username().is_empty() || url.password().is_some()).then(|| Login {
            origin: url.origin(),
            user: decoded(url.username()),
            password: decoded(url.password().unwrap_or("")),
        });
        // These fail only for URLs that cannot hold credentials.
        let _ = (url.set_username(""), url.set_password(None));
        url.set_fragment(None);
        Self { url, login: own.or(inherited) }
    }

    /// Whether it is fetched over the network.
    pub fn is_remote(&self) -> bool {
        self.url.scheme() != "file"
    }

    /// Where a location in this document, or a redirect from it, leads.
    pub(super) fn join(&self, location: &str) -> Result<Self, &'static str> {
        let url = self.url.join(location).map_err(|_| "the location is not a URL")?;
        match url.scheme() {
            "file" if self.is_remote() => Err("a remote document may not refer to a local file"),
            "file" | "http" | "https" => Ok(Self::new(url, self.login.clone())),
            _ => Err("only files and http or https URLs can be read"),
        }
    }

    /// The user and password, if they were given for this origin.
    pub(super) fn credentials(&self) -> Option<(&str, &str)> {
        let login = self.login.as_ref().filter(|login| login.origin == self.url.origin())?;
        Some((&login.user, &login.password))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.url.to_file_path() {
            Ok(path) if !self.is_remote() => path.display().fmt(f),
            _ => self.url.fmt(f),
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Source({self})")
    }
}
