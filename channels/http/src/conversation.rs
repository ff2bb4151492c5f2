//! The requests on one caller's connection.
//!
//! hyper keeps a buffer for each connection, as large as its reads have been. So it is given a connection only while
//! requests follow one another closely, and a new or idle one waits here, with none.

use std::convert::Infallible;
use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http::header::CONNECTION;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, timeout_at};
use tokio_io_timeout::TimeoutWriter;

use crate::body::BUFFER;
use crate::socket::Socket;
use crate::{Handler, Peer};

/// After so long without a whole head, a connection counts as idle.
const LULL: Duration = Duration::from_millis(100);
/// How long a refused upload is still read, so that the sender gets the refusal rather than a reset.
const LINGER: Duration = Duration::from_secs(5);
/// A body that one read brings is not copied. But buffers are outside the memory budget, so only a few may grow so large.
const ROOMY_BUFFER: usize = 256 << 10;
static ROOMS: Semaphore = Semaphore::const_new(128);

pub(crate) async fn converse<H: Handler>(
    stream: impl AsyncRead + AsyncWrite,
    peer: &Peer,
    handler: &H,
    patience: Duration,
    mut stop: watch::Receiver<bool>,
) -> io::Result<()> {
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(patience));
    let (mut stream, mut unread) = (pin!(stream), Vec::new());
    let [has_answered, has_refused, is_writing] = [(); 3].map(|()| AtomicBool::new(false));
    let mut deadline = Instant::now() + patience;
    loop {
        tokio::select! {
            biased;
            next = timeout_at(deadline, stream.read_u8()), if Instant::now() < deadline => unread.push(next??),
            _ = timeout_at(deadline, stop.changed()) => return stream.shutdown().await,
        }
        let room = ROOMS.try_acquire();
        let service = service_fn(|request| async {
            let reply = handler.handle(request, peer).await;
            has_answered.store(true, Relaxed);
            has_refused.store(reply.headers().contains_key(CONNECTION), Relaxed);
            Ok::<_, Infallible>(reply)
        });
        let mut connection = Box::new(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(LULL)
                .max_buf_size(if room.is_ok() { ROOMY_BUFFER } else { BUFFER })
                .max_header_size(BUFFER)
                .preserve_header_case(true)
                .title_case_headers(true)
                // A caller who hangs up must not cancel a request that a back end may already be working on.
                .half_close(true)
                .serve_connection(
                    TokioIo::new(Resumed { unread: unread.into(), stream: stream.as_mut(), is_writing: &is_writing }),
                    service,
                ),
        );
        let mut is_stopping = false;
        let is_idle = loop {
            tokio::select! {
                biased;
                ended = &mut *connection => match ended {
                    // A reply that came before the end of its request can still be on its way out.
                    Err(error) if error.is_timeout() && is_writing.load(Relaxed) => {}
                    ended => break ended.is_err_and(|error| error.is_timeout()) && !is_stopping,
                },
                _ = stop.changed(), if !is_stopping => {
                    Pin::new(&mut *connection).graceful_shutdown();
                    is_stopping = true;
                }
            }
        };
        if !is_idle {
            drop((connection, room));
            return if has_refused.load(Relaxed) { linger(&peer.socket).await } else { Ok(()) };
        }
        unread = { connection }.into_parts().read_buf.to_vec();
        if has_answered.swap(false, Relaxed) {
            deadline = Instant::now() + patience.saturating_sub(LULL);
        }
    }
}

pub(crate) async fn linger(mut socket: &Socket) -> io::Result<()> {
    // It may be shut already.
    let _ = socket.shutdown().await;
    tokio::time::timeout(LINGER, tokio::io::copy(&mut socket, &mut tokio::io::sink())).await?.map(drop)
}

/// A stream with the bytes that have been taken from it put back in front.
struct Resumed<'c, S> {
    unread: Bytes,
    stream: Pin<&'c mut S>,
    is_writing: &'c AtomicBool,
}

impl<S> Resumed<'_, S> {
    fn noting<T>(&self, written: Poll<T>) -> Poll<T> {
        self.is_writing.store(written.is_pending(), Relaxed);
        written
    }
}

impl<S: AsyncRead> AsyncRead for Resumed<'_, S> {
    fn poll_read(mut self: Pin<&mut Self>, task: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        if self.unread.is_empty() {
            return self.stream.as_mut().poll_read(task, buffer);
        }
        let length = self.unread.len().min(buffer.remaining());
        buffer.put_slice(&self.unread.split_to(length));
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite> AsyncWrite for Resumed<'_, S> {
    fn poll_write(self: Pin<&mut Self>, task: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(task, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = self.stream.as_mut().poll_write_vectored(task, pieces);
        self.noting(written)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        let flushed = self.stream.as_mut().poll_flush(task);
        self.noting(flushed)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream.as_mut().poll_shutdown(task)
    }
}
