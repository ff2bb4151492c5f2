//! Reading a whole body within the size limit and the memory budget, and undoing its Content-Encoding.

use std::io::Read;

use bytes::Bytes;
use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http::HeaderMap;
use http::header::CONTENT_ENCODING;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use wsmb_pipeline::{Call, Code, Failure, Lease};

/// The codings that the bus can read, and so lets callers ask a back end for.
pub(crate) const CODINGS: [&str; 4] = ["gzip", "x-gzip", "deflate", "identity"];

pub(crate) enum BodyError {
    Refused(Failure),
    Broken(hyper::Error),
}

/// Memory is charged as bytes arrive, so that announcing a large body and stalling holds none.
pub(crate) async fn read(mut body: Incoming, lease: &Lease) -> Result<Bytes, BodyError> {
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    lease.bounds().check_size(announced).and_then(|()| lease.probe(announced)).map_err(BodyError::Refused)?;
    let mut all = Vec::new();
    while let Some(frame) = body.frame().await {
        let Ok(data) = frame.map_err(BodyError::Broken)?.into_data() else { continue };
        lease
            .bounds()
            .check_size(all.len() + data.len())
            .and_then(|()| lease.grow(data.len()))
            .map_err(BodyError::Refused)?;
        if all.is_empty() {
            if body.is_end_stream() {
                return Ok(data);
            }
            all.reserve_exact(announced);
        }
        all.extend_from_slice(&data);
    }
    Ok(all.into())
}

/// `wire` with the coding that `headers` name undone.
pub(crate) async fn decode(
    headers: &HeaderMap,
    wire: &Bytes,
    lease: &Lease,
    call: &Call<'_>,
) -> Result<Bytes, Failure> {
    let mut codings =
        headers.get_all(CONTENT_ENCODING).into_iter().map(|value| value.as_bytes().trim_ascii().to_ascii_lowercase());
    let coding = codings.next().filter(|coding| !coding.is_empty() && coding != b"identity" && !wire.is_empty());
    // Compressed XML seldom grows more than this. One that does is moved off the I/O threads as it grows.
    call.expect_work(wire.len() * if coding.is_some() { 20 } else { 1 }).await;
    let mut reader: Box<dyn Read + Send> = match (coding.as_deref(), codings.next()) {
        (None, None) => return Ok(wire.clone()),
        (Some(b"gzip" | b"x-gzip"), None) => Box::new(MultiGzDecoder::new(&wire[..])),
        // .NET and others send bare deflate data where RFC 9110 §8.4.1.2 asks for the zlib format.
        (Some(b"deflate"), None) if wire[0] & 0x0F != 8 => Box::new(DeflateDecoder::new(&wire[..])),
        (Some(b"deflate"), None) => Box::new(ZlibDecoder::new(&wire[..])),
        _ => {
            return Err(Failure::new(
                Code::UnsupportedMediaType,
                "the Content-Encoding must be gzip, deflate or absent",
            ));
        }
    };
    let mut plain = Vec::new();
    loop {
        let more = reader.by_ref().take(128 << 10).read_to_end(&mut plain).map_err(|error| {
            Failure::new(Code::BadEncoding, format!("the body is not in the Content-Encoding that it names: {error}"))
        })?;
        if more == 0 {
            return Ok(plain.into());
        }
        lease.bounds().check_size(plain.len())?;
        lease.grow(more)?;
        call.expect_work(plain.len()).await;
    }
}
