//! A caller's socket, which a handler can look at while hyper reads and writes it.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::{Mutex, MutexGuard};
use std::task::{Context, Poll};

use futures_util::FutureExt;
use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};
use tokio::net::TcpStream;

/// Both use it from the connection's one task, so the lock is never contended.
pub(crate) struct Socket(Mutex<TcpStream>);

impl Socket {
    pub fn new(stream: TcpStream) -> Self {
        Self(Mutex::new(stream))
    }

    /// Whether the peer has closed its side.
    pub fn is_closed(&self) -> bool {
        let stream = self.stream();
        match socket2::SockRef::from(&*stream).peek(&mut [MaybeUninit::uninit()]) {
            Ok(0) => true,
            // With TLS, its farewell is still to be read.
            Ok(_) => stream
                .ready(Interest::READABLE)
                .now_or_never()
                .is_some_and(|ready| ready.is_ok_and(|ready| ready.is_read_closed())),
            Err(error) => error.kind() != io::ErrorKind::WouldBlock,
        }
    }

    fn stream(&self) -> MutexGuard<'_, TcpStream> {
        wsmb_pipeline::lock(&self.0)
    }
}

impl AsyncRead for &Socket {
    fn poll_read(self: Pin<&mut Self>, task: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream()).poll_read(task, buffer)
    }
}

impl AsyncWrite for &Socket {
    fn poll_write(self: Pin<&mut Self>, task: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.stream()).poll_write(task, bytes)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        task: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut *self.stream()).poll_write_vectored(task, pieces)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream()).poll_shutdown(task)
    }
}

/// Lets the other requests that are ready get as far as their own write. Writes then leave in bursts, so a peer is
/// woken once for many rather than once for each, which under load saves about a quarter of the CPU.
pub(crate) async fn join_burst() {
    tokio::task::yield_now().await;
}
