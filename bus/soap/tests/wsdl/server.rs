//! A loopback web server whose pages a test sets and changes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

#[derive(Default)]
struct State {
    /// By path and query. An empty answer is never sent.
    answers: HashMap<String, Vec<u8>>,
    heads: Vec<String>,
}

pub struct Server {
    /// `http://127.0.0.1:port`
    pub origin: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { origin: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = server.state.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(answer(stream, state.clone()));
            }
        });
        server
    }

    pub fn page(&self, target: &str, body: impl AsRef<[u8]>) {
        self.reply(target, "200 OK\r\nContent-Type: text/xml", body);
    }

    /// `head` is the status with any header lines.
    pub fn reply(&self, target: &str, head: &str, body: impl AsRef<[u8]>) {
        let body = body.as_ref();
        let head = format!("HTTP/1.1 {head}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
        self.state.lock().unwrap().answers.insert(target.into(), [head.as_bytes(), body].concat());
    }

    pub fn hang(&self, target: &str) {
        self.state.lock().unwrap().answers.insert(target.into(), Vec::new());
    }

    /// The heads of the requests so far.
    pub fn requests(&self) -> Vec<String> {
        self.state.lock().unwrap().heads.clone()
    }
}

async fn answer(stream: TcpStream, state: Arc<Mutex<State>>) {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await.is_ok_and(|length| length > 2) {}
    let answer = state.lock().unwrap().answers.get(head.split(' ').nth(1).unwrap_or("")).cloned();
    state.lock().unwrap().heads.push(head);
    let answer = answer.unwrap_or(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".into());
    if answer.is_empty() {
        std::future::pending::<()>().await;
    }
    let _ = stream.write_all(&answer).await;
}
