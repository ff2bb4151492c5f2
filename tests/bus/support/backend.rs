//! A back end that records every request and does what a closure says.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use socket2::{Domain, SockRef, Socket, Type};

use super::{Http, PATIENCE, envelope, eventually};

/// What a back end does once it has read a request.
pub enum Act {
    Reply(Http),
    /// Writes these bytes, and keeps the connection.
    Write(Vec<u8>),
    /// Writes these bytes, and closes the connection.
    WriteAndClose(Vec<u8>),
    /// Says nothing until the other side gives up.
    Hang,
    Close,
    Reset,
}

impl From<Http> for Act {
    fn from(reply: Http) -> Self {
        Self::Reply(reply)
    }
}

type Script = Arc<dyn Fn(&Http) -> Act + Send + Sync>;

pub struct Backend {
    pub address: SocketAddr,
    shared: Arc<Shared>,
    acceptor: Option<JoinHandle<()>>,
    /// Bound but never listening, so that no other test is given the port while this back end is stopped.
    _reservation: Socket,
}

struct Shared {
    script: Mutex<Script>,
    tls: Option<Arc<ServerConfig>>,
    requests: Mutex<Vec<Http>>,
    accepted: AtomicUsize,
    open: Mutex<HashMap<usize, TcpStream>>,
    stopping: AtomicBool,
}

impl Backend {
    pub fn start<A: Into<Act>>(script: impl Fn(&Http) -> A + Send + Sync + 'static) -> Self {
        Self::new(None, Arc::new(move |request| script(request).into()))
    }

    pub fn start_tls<A: Into<Act>>(tls: ServerConfig, script: impl Fn(&Http) -> A + Send + Sync + 'static) -> Self {
        Self::new(Some(Arc::new(tls)), Arc::new(move |request| script(request).into()))
    }

    pub fn answering(reply: Http) -> Self {
        Self::start(move |_| reply.clone())
    }

    /// Answers every request with `<done/>` in SOAP 1.1.
    pub fn ok() -> Self {
        Self::answering(Http::ok(envelope("<done/>")))
    }

    /// Answers with the request's own body and Content-Type.
    pub fn echo() -> Self {
        Self::start(|request| {
            let media = request.header("Content-Type").unwrap_or("text/xml");
            Http::reply(200).with("Content-Type", media).with_body(&request.body)
        })
    }

    /// Refuses connections until `resume`, and then is like `ok`.
    pub fn down() -> Self {
        let mut backend = Self::ok();
        backend.stop();
        backend
    }

    fn new(tls: Option<Arc<ServerConfig>>, script: Script) -> Self {
        let reservation = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        reservation.set_reuse_address(true).unwrap();
        reservation.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into()).unwrap();
        let address = reservation.local_addr().unwrap().as_socket().unwrap();
        let (requests, accepted, open, stopping) = Default::default();
        let shared = Arc::new(Shared { script: Mutex::new(script), tls, requests, accepted, open, stopping });
        let mut backend = Self { address, shared, acceptor: None, _reservation: reservation };
        backend.resume();
        backend
    }

    /// The root URL, without a final slash.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.shared.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// Replaces the script for the requests still to come.
    pub fn script<A: Into<Act>>(&self, script: impl Fn(&Http) -> A + Send + Sync + 'static) {
        *self.shared.script.lock().unwrap() = Arc::new(move |request| script(request).into());
    }

    pub fn answer(&self, reply: Http) {
        self.script(move |_| reply.clone());
    }

    /// Every request so far, in order of arrival. A request is recorded before its script runs.
    pub fn requests(&self) -> Vec<Http> {
        self.shared.requests.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.shared.requests.lock().unwrap().len()
    }

    #[track_caller]
    pub fn last(&self) -> Http {
        self.requests().pop().expect("the back end has had a request")
    }

    #[track_caller]
    pub fn wait_for(&self, count: usize) -> Vec<Http> {
        eventually(&format!("the back end has had {count} requests"), || self.count() >= count);
        self.requests()
    }

    /// All that it has accepted.
    pub fn connections(&self) -> usize {
        self.shared.accepted.load(SeqCst)
    }

    pub fn open_connections(&self) -> usize {
        self.shared.open.lock().unwrap().len()
    }

    pub fn close_connections(&self) {
        self.shared.open.lock().unwrap().values().for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
    }

    /// Closes every connection and refuses new ones. The record of requests stays.
    pub fn stop(&mut self) {
        let Some(acceptor) = self.acceptor.take() else { return };
        self.shared.stopping.store(true, SeqCst);
        let _wake = TcpStream::connect(self.address);
        let _ = acceptor.join();
        self.close_connections();
    }

    /// Listens again, on the same port.
    pub fn resume(&mut self) {
        let (listener, shared) = (TcpListener::bind(self.address).unwrap(), self.shared.clone());
        shared.stopping.store(false, SeqCst);
        self.acceptor = Some(thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.stopping.load(SeqCst)) {
                let (shared, number) = (shared.clone(), shared.accepted.fetch_add(1, SeqCst) + 1);
                shared.open.lock().unwrap().insert(number, stream.try_clone().unwrap());
                thread::spawn(move || {
                    let _ = shared.serve(&stream, number);
                    shared.open.lock().unwrap().remove(&number);
                });
            }
            // A process that another test is just starting may hold a copy of the socket for a moment.
            let _ = SockRef::from(&listener).shutdown(Shutdown::Both);
        }));
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Shared {
    fn serve(&self, socket: &TcpStream, number: usize) -> io::Result<()> {
        socket.set_nodelay(true)?;
        let Some(tls) = &self.tls else { return self.converse(socket, socket, number) };
        let session = ServerConnection::new(tls.clone()).map_err(io::Error::other)?;
        self.converse(StreamOwned::new(session, socket), socket, number)
    }

    fn converse(&self, stream: impl Read + Write, socket: &TcpStream, connection: usize) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let request = Http { connection, ..Http::read(&mut stream)? };
            self.requests.lock().unwrap().push(request.clone());
            let script = self.script.lock().unwrap().clone();
            let (bytes, close) = match script(&request) {
                Act::Reply(reply) => (reply.bytes(), false),
                Act::Write(bytes) => (bytes, false),
                Act::WriteAndClose(bytes) => (bytes, true),
                Act::Close => (Vec::new(), true),
                Act::Hang => return io::copy(&mut stream, &mut io::sink()).map(drop),
                Act::Reset => return SockRef::from(socket).set_linger(Some(Duration::ZERO)),
            };
            stream.get_mut().write_all(&bytes)?;
            stream.get_mut().flush()?;
            if close {
                return socket.shutdown(Shutdown::Both);
            }
        }
    }
}

/// Holds a script back until the test lets it go on.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }

    pub fn wait(&self) {
        drop(self.0.1.wait_timeout_while(self.0.0.lock().unwrap(), PATIENCE * 2, |open| !*open));
    }

    /// A back end that answers like `Backend::ok`, but only once the gate is open.
    pub fn backend(&self) -> Backend {
        let gate = self.clone();
        Backend::start(move |_| {
            gate.wait();
            Http::ok(envelope("<done/>"))
        })
    }
}
