//! A `postgres://` URL, with libpq's parameters for TLS.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use tokio_postgres::config::{Config, Host, SslMode};
use wsmb_pipeline::Metrics;
use wsmb_security::tls::{Advice, Identity, TlsFiles, Trust};

use crate::Error;

const FILES: [&str; 3] = ["sslrootcert", "sslcert", "sslkey"];
/// As `sslrootcert`, it stands for the system's authorities.
const SYSTEM: &str = "system";
pub(super) const ADVICE: Advice = Advice { key: "`sslcert` and `sslkey`", ca: "`sslrootcert`", if_old: "" };

/// It is shown without its user, password and parameters.
#[derive(Clone)]
pub struct Address {
    pub(super) config: Config,
    pub(super) tls: TlsFiles,
    pub(super) has_mode: bool,
}

/// The parameters that the client library does not know, or not in full.
#[derive(Default)]
struct Written {
    sslmode: Option<String>,
    sslrootcert: Option<String>,
    sslcert: Option<String>,
    sslkey: Option<String>,
    sslpassword: Option<String>,
}

/// All before the parameters, and each of them. As for libpq, a `?` in the password does not start them.
fn split(url: &str) -> (&str, impl Iterator<Item = &str>) {
    let host = url.find('@').unwrap_or(0);
    let (head, query) = url.split_at(url[host..].find('?').map_or(url.len(), |mark| host + mark));
    (head, query.trim_start_matches('?').split('&').filter(|pair| !pair.is_empty()))
}

/// One after a wrong separator would have no effect, and be shown as part of a name.
fn has_stray_parameter(url: &str) -> bool {
    let (head, mut parameters) = split(url);
    let holds_another = |pair: &str| {
        let value = percent_decode_str(pair.split_once('=').map_or("", |(_, value)| value)).decode_utf8_lossy();
        ["password=", "sslmode="].iter().any(|name| value.contains(name))
    };
    head.split_once('@').map_or(head, |(_, place)| place).contains('=') || parameters.any(holds_another)
}

fn join(head: &str, parameters: &[String]) -> String {
    if parameters.is_empty() { head.to_owned() } else { format!("{head}?{}", parameters.join("&")) }
}

impl Written {
    /// Also gives the URL without them.
    fn take(url: &str) -> Result<(Self, String), Error> {
        let ((head, parameters), mut written, mut rest) = (split(url), Self::default(), Vec::new());
        for pair in parameters {
            let (name, value) = pair.split_once('=').ok_or_else(|| Error::new("a parameter of the URL has no `=`"))?;
            let place = match &*percent_decode_str(name).decode_utf8_lossy() {
                "sslmode" => &mut written.sslmode,
                "sslrootcert" => &mut written.sslrootcert,
                "sslcert" => &mut written.sslcert,
                "sslkey" => &mut written.sslkey,
                "sslpassword" => &mut written.sslpassword,
                _ => {
                    rest.push(pair.to_owned());
                    continue;
                }
            };
            // An empty one is most likely a variable that was not set.
            if value.is_empty() || place.replace(percent_decode_str(value).decode_utf8_lossy().into()).is_some() {
                return Err(Error::new(format!("the URL must give `{name}` once, and with a value")));
            }
        }
        Ok((written, join(head, &rest)))
    }

    fn protection(&self, is_local: bool) -> Result<(SslMode, Trust), Error> {
        let has_files = self.sslrootcert.is_some() || self.sslcert.is_some();
        let mode = self.sslmode.as_deref().unwrap_or(if is_local && !has_files { "disable" } else { "verify-full" });
        let refused = |why: &str| Err(Error::new(format!("`sslmode={mode}` {why}")));
        match (mode, self.sslrootcert.as_deref()) {
            ("disable" | "allow" | "prefer", _) if has_files => {
                refused("permits plain text, although the URL names certificates; use `verify-full`")
            }
            ("disable", _) => Ok((SslMode::Disable, Trust::Anyone)),
            ("allow" | "prefer", _) => Ok((SslMode::Prefer, Trust::Anyone)),
            ("require", None) => Ok((SslMode::Require, Trust::Anyone)),
            ("require" | "verify-ca", None | Some(SYSTEM)) => refused(
                "checks no name, so it would take any public certificate; use `verify-full`, or a file as `sslrootcert`",
            ),
            ("require" | "verify-ca", Some(file)) => Ok((SslMode::Require, Trust::Issuer(file.into()))),
            ("verify-full", None | Some(SYSTEM)) => Ok((SslMode::Require, Trust::System)),
            ("verify-full", Some(file)) => Ok((SslMode::Require, Trust::IssuerAndName(file.into()))),
            _ => refused("is unknown; expected disable, allow, prefer, require, verify-ca or verify-full"),
        }
    }

    fn identity(self) -> Result<Option<Identity>, Error> {
        match (self.sslcert, self.sslkey) {
            (None, None) => Ok(None),
            (None, Some(_)) => Err(Error::new("`sslkey` needs its certificate in `sslcert`")),
            (Some(certificate), key) => {
                let key = key.unwrap_or_else(|| certificate.clone());
                Ok(Some(Identity { certificate, key, password: self.sslpassword.unwrap_or_default() }))
            }
        }
    }
}

impl Address {
    pub fn is_one(text: &str) -> bool {
        ["postgres://", "postgresql://"].iter().any(|scheme| text.starts_with(scheme))
    }

    /// Whether a text is neither a URL, nor a mistyped one, nor a variable that was set to nothing.
    pub fn can_be_folder(text: &str) -> bool {
        let has_login = text.split_once(':').is_some_and(|(_, rest)| rest.contains('@'));
        !text.is_empty()
            && !has_login
            && ![":/", "host=", "dbname=", "password="].iter().any(|sign| text.contains(sign))
    }

    /// The URL, with the files that it names taken as relative to `folder`.
    pub fn anchored(url: &str, folder: &Path) -> String {
        let (head, parameters) = split(url);
        let anchor = |pair: &str| match pair.split_once('=') {
            Some((name, file)) if FILES.contains(&name) && ![SYSTEM, ""].contains(&file) => {
                let path: PathBuf = folder.join(&*percent_decode_str(file).decode_utf8_lossy());
                format!("{name}={}", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC))
            }
            _ => pair.to_owned(),
        };
        join(head, &parameters.map(anchor).collect::<Vec<_>>())
    }

    pub fn new(url: &str) -> Result<Self, Error> {
        // Whatever follows a stray `@` would be taken for the host, and so be shown.
        let is_in_parameter = |before: &str| before.split_once('?').is_some_and(|(_, query)| query.contains('='));
        if url.split_once('@').is_some_and(|(before, after)| after.contains('@') || is_in_parameter(before)) {
            return Err(Error::new(
                "in the URL's user, password and parameters, write `%40` for `@`, and `%3F` for `?`",
            ));
        }
        if has_stray_parameter(url) {
            return Err(Error::new("the URL's parameters start after one `?`, and have `&` between them"));
        }
        let (written, rest) = Written::take(url)?;
        let mut config: Config = rest.parse()?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(Error::new("the URL names no host"));
        }
        let (mode, trust) = written.protection(is_local(&config))?;
        // No server speaks TLS on its Unix socket, so libpq ignores the mode there too.
        let is_socket =
            config.get_hostaddrs().is_empty() && config.get_hosts().iter().all(|host| matches!(host, Host::Unix(_)));
        config.ssl_mode(if is_socket { SslMode::Disable } else { mode });
        if let (None, Some(password)) = (config.get_password(), std::env::var_os("PGPASSWORD")) {
            config.password(password.as_encoded_bytes());
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(5));
        }
        config.keepalives_idle(Duration::from_secs(10)).tcp_user_timeout(Duration::from_secs(30));
        let has_mode = written.sslmode.is_some();
        Ok(Self { config, tls: TlsFiles { trust, identity: written.identity()? }, has_mode })
    }

    /// Reads the files that it names, and tells `metrics` when their certificates expire.
    pub fn check_files(&self, metrics: &Metrics) -> Result<(), Error> {
        self.tls.check(metrics, &ADVICE).map_err(Error::new)
    }

    /// For a mode that protects less than its name suggests.
    pub fn warning(&self) -> Option<&'static str> {
        let is_unchecked = self.tls.trust == Trust::Anyone && self.config.get_ssl_mode() != SslMode::Disable;
        (is_unchecked && !is_local(&self.config)).then_some(
            "with this `sslmode` the database's certificate is not checked, so anyone on the way can read the messages; \
             use `verify-full`",
        )
    }
}

/// Whether nothing that is sent leaves this machine.
fn is_local(config: &Config) -> bool {
    let is_own = |host: &Host| match host {
        Host::Tcp(name) => {
            name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        Host::Unix(_) => true,
    };
    match config.get_hostaddrs() {
        [] => config.get_hosts().iter().all(is_own),
        addresses => addresses.iter().all(IpAddr::is_loopback),
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let config = &self.config;
        let host = match (config.get_hosts(), config.get_hostaddrs()) {
            ([Host::Tcp(name), ..], _) => name.clone(),
            ([Host::Unix(folder), ..], _) => folder.display().to_string(),
            ([], addresses) => addresses.first().map(IpAddr::to_string).unwrap_or_default(),
        };
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        let port = config.get_ports().first().filter(|port| **port != 5432).map(|port| format!(":{port}"));
        let database = config.get_dbname().or(config.get_user()).unwrap_or("");
        write!(f, "postgres://{host}{}/{database}", port.unwrap_or_default())
    }
}
