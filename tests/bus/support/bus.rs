//! A running bus.

use std::net::SocketAddr;
use std::process::ExitStatus;

use super::{Backend, Client, Folder, Http, Process, poll};

pub struct Bus {
    /// It changes with each restart, as `admin` does.
    pub address: SocketAddr,
    pub admin: SocketAddr,
    pub process: Process,
    pub folder: Folder,
    args: Vec<String>,
}

impl Bus {
    #[track_caller]
    pub fn start(config: impl AsRef<[u8]>) -> Self {
        Folder::new().start(config)
    }

    /// A service at `/s` that sends to `backend` and has no steps.
    #[track_caller]
    pub fn proxy(backend: &Backend) -> Self {
        Self::start(format!("services: {{s: {{to: '{}'}}}}", backend.url()))
    }

    /// Runs `wsmb ARGS` on free ports, and waits until it is ready. Some service must have a path.
    #[track_caller]
    pub fn launch(folder: Folder, args: &[&str]) -> Self {
        let bus =
            Self::launch_as_written(folder, &[args, &["--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"]].concat());
        Self { args: args.iter().map(ToString::to_string).collect(), ..bus }
    }

    /// Likewise, on the addresses of its configuration. `address` is the first without TLS, if there is one.
    #[track_caller]
    pub fn launch_as_written(folder: Folder, args: &[&str]) -> Self {
        let mut process = folder.spawn(args);
        let address = |word: String| word.split('/').next().unwrap().parse().unwrap();
        let admin = address(process.word_after("metrics at http://"));
        let scheme = if process.stdout().contains(" at       http://") { "http" } else { "https" };
        let address = address(process.word_after(&format!(" at       {scheme}://")));
        let bus = Self { address, admin, process, folder, args: args.iter().map(ToString::to_string).collect() };
        bus.check_store();
        bus
    }

    /// The root URL, without a final slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    #[track_caller]
    pub fn client(&self) -> Client {
        Client::connect(self.address)
    }

    /// Sends a request on a connection of its own.
    #[track_caller]
    pub fn send(&self, request: Http) -> Http {
        self.client().send(request)
    }

    #[track_caller]
    pub fn post(&self, target: &str, body: impl AsRef<[u8]>) -> Http {
        self.send(Http::post(target, body))
    }

    #[track_caller]
    pub fn get(&self, target: &str) -> Http {
        self.send(Http::get(target))
    }

    #[track_caller]
    pub fn ask_admin(&self, request: Http) -> Http {
        Client::connect(self.admin).send(request)
    }

    /// Likewise, with the token.
    #[track_caller]
    pub fn ask_api(&self, request: Http) -> Http {
        self.ask_admin(request.with("Authorization", format!("Bearer {}", self.token())))
    }

    /// The token that the bus made in its default `store`.
    #[track_caller]
    pub fn token(&self) -> String {
        self.folder.read("wsmb-data/admin-token").trim().to_owned()
    }

    #[track_caller]
    pub fn metrics(&self) -> String {
        self.ask_admin(Http::get("/metrics")).text()
    }

    /// The sum of the series of `name` that have all of `labels`.
    #[track_caller]
    pub fn metric(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        let metrics = self.metrics();
        let wanted = |series: &str| {
            let (own, rest) = series.split_once('{').unwrap_or((series, ""));
            let rest = format!(",{rest}");
            own == name && labels.iter().all(|(label, value)| rest.contains(&format!(",{label}=\"{value}\"")))
        };
        let samples = metrics.lines().filter_map(|line| line.rsplit_once(' '));
        samples.filter(|(series, _)| wanted(series)).map(|(_, value)| value.parse::<f64>().unwrap()).sum()
    }

    /// The log of the present process.
    pub fn log(&self) -> String {
        self.process.stderr()
    }

    /// Waits for a line of the log that holds `part`.
    #[track_caller]
    pub fn log_line(&self, part: &str) -> String {
        let line = poll(|| self.log().lines().find(|line| line.contains(part)).map(str::to_owned));
        let Some(line) = line else { panic!("the log has no `{part}`") };
        line
    }

    /// Sends SIGTERM, and waits for the end.
    #[track_caller]
    pub fn terminate(&mut self) -> ExitStatus {
        self.process.signal("TERM");
        self.process.wait()
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// Starts again in the same folder, after a SIGKILL if the bus is still running.
    #[track_caller]
    pub fn restart(&mut self) {
        self.kill();
        *self = Self::launch(self.folder.clone(), &self.args.iter().map(String::as_str).collect::<Vec<_>>());
    }
}
