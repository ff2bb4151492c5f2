pub use crate::fixtures::*;
pub use crate::support::*;

/// What `wsmb check` says against a service with these keys.
#[track_caller]
pub fn mistakes(files: Folder, keys: &str) -> String {
    let config = format!("services: {{s: {{to: 'http://127.0.0.1:1/', {keys}}}}}");
    files.file("wsmb.yaml", config).run(&["check"]).failure()
}

#[track_caller]
pub fn command(bus: &Bus, args: &[&str]) -> Output {
    Folder::new().env("WSMB_ADMIN", bus.admin).env("WSMB_TOKEN", bus.token()).run(args)
}

/// A back end whose replies hold `<n>`, which counts them from 1.
pub fn counting() -> Backend {
    let count = std::sync::atomic::AtomicUsize::new(1);
    Backend::start(move |_| {
        Http::ok(envelope(&format!("<n>{}</n>", count.fetch_add(1, std::sync::atomic::Ordering::SeqCst))))
    })
}

#[track_caller]
pub fn number(reply: Http) -> usize {
    reply.expect_status(200).element("n").unwrap().parse().unwrap()
}

/// The text of each element of this local name.
pub fn values(reply: &Http, name: &str) -> Vec<String> {
    let text = reply.text();
    let document = roxmltree::Document::parse(&text).unwrap();
    let found = document.descendants().filter(|node| node.tag_name().name() == name);
    found.map(|node| node.text().unwrap().to_owned()).collect()
}

pub fn at_once<T: Send>(count: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|_| scope.spawn(&work)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
