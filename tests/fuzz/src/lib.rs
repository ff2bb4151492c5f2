//! What the targets share.

mod mutate;

pub use mutate::mutate;
use wsmb_soap::{Envelope, Limits, Payload, ReadError};

pub const LIMITS: Limits = Limits { xml: wsmb_xml::Limits { depth: 128, attributes: 512 }, mime_parts: 50 };

/// Gives signal handlers a stack of their own. Without it, libFuzzer cannot save an input that overflows the stack.
pub fn catch_stack_overflows() {
    let stack = vec![0_u8; 1 << 20].leak();
    let stack = libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: stack.len() };
    // SAFETY: the stack is never freed or used otherwise. An action of zeros is the default one, whose flag
    // libFuzzer keeps when it sets its own.
    unsafe {
        let action = libc::sigaction { sa_flags: libc::SA_ONSTACK, ..std::mem::zeroed() };
        assert_eq!(libc::sigaltstack(&stack, std::ptr::null_mut()), 0);
        assert_eq!(libc::sigaction(libc::SIGSEGV, &action, std::ptr::null_mut()), 0);
    }
}

/// The first line, and what follows it.
pub fn first_line(input: &[u8]) -> Option<(&str, &[u8])> {
    let end = input.iter().position(|byte| *byte == b'\n')?;
    Some((str::from_utf8(&input[..end]).ok()?.trim_end(), &input[end + 1..]))
}

/// `None` for a Content-Type that no transport would deliver.
pub fn payload(content_type: &str, bytes: &[u8]) -> Option<Payload> {
    let is_header = !content_type.contains(|c: char| c.is_control() && c != '\t');
    is_header.then(|| Payload { content_type: content_type.into(), bytes: bytes.to_vec().into() })
}

pub fn read(payload: Payload, charset: Option<&str>) -> Result<Envelope, ReadError> {
    Envelope::read(payload, charset, LIMITS, |_| Ok(()))
}

/// Reads what the bus has written. That may have grown past a limit, so there are none.
#[track_caller]
pub fn read_back(payload: Payload) -> Envelope {
    let limits = Limits { xml: wsmb_xml::Limits { depth: 1_000, attributes: 10_000 }, mime_parts: usize::MAX };
    Envelope::read(payload.clone(), None, limits, |_| Ok::<_, ReadError>(()))
        .unwrap_or_else(|error| panic!("{error}: {payload:?}"))
}
