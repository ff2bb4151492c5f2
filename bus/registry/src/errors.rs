use wsmb_pipeline::{Blame, Code, Failure, Outcome, Verdict};
use wsmb_soap::{Fault, FaultCode};

/// What a caller does wrong says nothing about the service.
pub(crate) fn is_error(result: &Result<Outcome, Failure>) -> bool {
    match result {
        Err(failure) => failure.blame == Blame::Receiver && failure.code != Code::Pending,
        Ok(Outcome::Reply(reply)) => match Verdict::of(reply) {
            Verdict::Success => false,
            Verdict::Error => {
                !reply.status.is_some_and(|status| status.is_client_error() && !matches!(status.as_u16(), 404 | 429))
            }
            Verdict::Fault => reply
                .envelope()
                .ok()
                .and_then(|envelope| envelope.fault())
                .is_none_or(|fault| Fault::read(fault).code == FaultCode::Receiver),
        },
        Ok(_) => false,
    }
}
