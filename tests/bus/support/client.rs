//! One connection to a server, which sends exactly what it is given.

use std::io::{self, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};

use super::{Http, PATIENCE};

pub struct Client {
    address: SocketAddr,
    stream: BufReader<TcpStream>,
}

impl Client {
    #[track_caller]
    pub fn connect(address: SocketAddr) -> Self {
        Self::try_connect(address).expect("the server takes connections")
    }

    pub fn try_connect(address: SocketAddr) -> io::Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        Ok(Self { address, stream: BufReader::new(stream) })
    }

    #[track_caller]
    pub fn send(&mut self, request: Http) -> Http {
        self.try_send(request).expect("the request is answered")
    }

    pub fn try_send(&mut self, request: Http) -> io::Result<Http> {
        let bytes = self.addressed(request).bytes();
        self.stream.get_mut().write_all(&bytes)?;
        self.try_read()
    }

    /// Sends a request without waiting for its reply.
    #[track_caller]
    pub fn begin(&mut self, request: Http) {
        self.write(self.addressed(request).bytes());
    }

    /// Sends a request's headers, and none of its body.
    #[track_caller]
    pub fn write_head(&mut self, request: Http) {
        self.write(self.addressed(request).head());
    }

    #[track_caller]
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.stream.get_mut().write_all(bytes.as_ref()).expect("the server takes the bytes");
    }

    #[track_caller]
    pub fn read(&mut self) -> Http {
        self.try_read().expect("the request is answered")
    }

    pub fn try_read(&mut self) -> io::Result<Http> {
        Http::read(&mut self.stream)
    }

    /// Waits for the server to end the connection, and gives what it wrote before that.
    #[track_caller]
    pub fn read_to_close(&mut self) -> String {
        let mut rest = Vec::new();
        if let Err(error) = self.stream.read_to_end(&mut rest) {
            assert_eq!(error.kind(), io::ErrorKind::ConnectionReset, "the connection stays open");
        }
        String::from_utf8_lossy(&rest).into_owned()
    }

    fn addressed(&self, mut request: Http) -> Http {
        if request.header("Host").is_none() {
            request.headers.insert(0, ("Host".to_owned(), self.address.to_string()));
        }
        request
    }
}
