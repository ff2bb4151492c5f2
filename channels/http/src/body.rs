//! Reading a whole body within the size limit and the memory budget.

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use wsmb_pipeline::{Failure, Lease};

/// The codings that the bus can read, and so lets callers ask a back end for.
pub(crate) const CODINGS: [&str; 4] = ["gzip", "x-gzip", "deflate", "identity"];

/// What hyper may hold for each connection, outside the memory budget. It is also the limit on a head.
pub(crate) const BUFFER: usize = 64 << 10;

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
