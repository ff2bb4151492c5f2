//! An HTTP/1.1 request or reply, as it is on the wire.

use std::fmt;
use std::io::{self, BufRead, Read};

#[derive(Clone, Default)]
pub struct Http {
    /// The request line or the status line.
    pub line: String,
    /// In their order and spelling.
    pub headers: Vec<(String, String)>,
    /// Without any chunk framing, and otherwise untouched.
    pub body: Vec<u8>,
    /// The exact bytes that were read. Empty in a message that a test made.
    pub raw: Vec<u8>,
    /// Which of a back end's connections carried a request, counted from 1.
    pub connection: usize,
}

impl Http {
    pub fn request(method: &str, target: &str) -> Self {
        Self { line: format!("{method} {target} HTTP/1.1"), ..Self::default() }
    }

    pub fn get(target: &str) -> Self {
        Self::request("GET", target)
    }

    /// A POST with the Content-Type of the SOAP version that `body` is in.
    pub fn post(target: &str, body: impl AsRef<[u8]>) -> Self {
        Self::request("POST", target).soap(body)
    }

    /// A reply with no body.
    pub fn reply(status: u16) -> Self {
        Self { line: format!("HTTP/1.1 {status} Mock"), ..Self::default() }
    }

    pub fn ok(body: impl AsRef<[u8]>) -> Self {
        Self::reply(200).soap(body)
    }

    /// Sets the body, and the Content-Type of its SOAP version.
    pub fn soap(self, body: impl AsRef<[u8]>) -> Self {
        let start = &body.as_ref()[..body.as_ref().len().min(1000)];
        let is_12 = String::from_utf8_lossy(start).contains(super::SOAP12);
        let media = if is_12 { "application/soap+xml; charset=utf-8" } else { "text/xml; charset=utf-8" };
        self.with("Content-Type", media).with_body(body)
    }

    /// Sets a header, in place of any of that name.
    pub fn with(self, name: &str, value: impl ToString) -> Self {
        self.without(name).and(name, value)
    }

    /// Adds a header, beside any of that name.
    pub fn and(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.headers.retain(|(own, _)| !own.eq_ignore_ascii_case(name));
        self
    }

    pub fn with_body(self, body: impl AsRef<[u8]>) -> Self {
        Self { body: body.as_ref().to_vec(), ..self }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn status(&self) -> u16 {
        self.target().parse().expect("a reply has a status")
    }

    pub fn target(&self) -> &str {
        self.line.split(' ').nth(1).expect("the first line has a second word")
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }

    /// The first line and the headers, with a Content-Length unless they say how the body is framed.
    pub fn head(&self) -> String {
        let mut head = format!("{}\r\n", self.line);
        head.extend(self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        if self.header("Content-Length").or(self.header("Transfer-Encoding")).is_none() {
            head += &format!("Content-Length: {}\r\n", self.body.len());
        }
        head + "\r\n"
    }

    pub fn bytes(&self) -> Vec<u8> {
        [self.head().as_bytes(), &self.body].concat()
    }

    /// Reads one message. One with neither a length nor chunks has no body.
    pub fn read(from: &mut impl BufRead) -> io::Result<Self> {
        let mut message = Self::default();
        message.line = message.read_line(from)?;
        while let Some((name, value)) = message.read_line(from)?.split_once(':') {
            message.headers.push((name.to_owned(), value.trim().to_owned()));
        }
        if message.header("Transfer-Encoding").is_none() {
            let length = message.header("Content-Length").unwrap_or("0").parse().map_err(io::Error::other)?;
            message.read_body(from, length)?;
            return Ok(message);
        }
        loop {
            let length = usize::from_str_radix(&message.read_line(from)?, 16).map_err(io::Error::other)?;
            message.read_body(from, length)?;
            message.read_line(from)?;
            if length == 0 {
                return Ok(message);
            }
        }
    }

    fn read_line(&mut self, from: &mut impl BufRead) -> io::Result<String> {
        let start = self.raw.len();
        if from.read_until(b'\n', &mut self.raw)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(String::from_utf8_lossy(&self.raw[start..]).trim_end().to_owned())
    }

    fn read_body(&mut self, from: &mut impl Read, length: usize) -> io::Result<()> {
        let start = self.body.len();
        self.body.resize(start + length, 0);
        from.read_exact(&mut self.body[start..])?;
        self.raw.extend_from_slice(&self.body[start..]);
        Ok(())
    }
}

impl fmt::Debug for Http {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "\n{}{}", self.head(), String::from_utf8_lossy(&self.body[..self.body.len().min(4000)]))
    }
}
