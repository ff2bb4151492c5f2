//! Starting a worker, and ending it at its limits.

use std::io;
use std::process::Stdio;
use std::sync::LazyLock;

use bytes::Bytes;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use wsmb_pipeline::Kept;
use wsmb_pipeline::options::Size;

use super::worker::Order;
use super::{COMMAND, Job};
use crate::trade::Market;

/// Those for messages do not wait for those that members run by hand.
static PLACES: [Semaphore; 2] = [Semaphore::const_new(2), Semaphore::const_new(2)];

/// A member has one of the places at a time, so its slow queries leave the other free.
static TURNS: LazyLock<Kept> = LazyLock::new(Kept::default);

#[derive(Debug, Clone)]
pub enum Trouble {
    /// The query or the document is at fault.
    Refused(String),
    Unavailable(String),
}

/// Gives the media type of the result, and the result.
pub async fn run(
    job: impl FnOnce() -> Job,
    market: &Market,
    author: Option<&str>,
    is_for_message: bool,
) -> Result<(String, Bytes), Trouble> {
    let (bounds, time) = (market.rules.bounds, market.rules.bounds.query_time);
    let key = format!("{is_for_message} {} {author:?}", market.rules.name);
    let own_turn = TURNS.keep(&key, tokio::sync::Mutex::<()>::default);
    let place = timeout(time.0, async { (own_turn.lock().await, PLACES[usize::from(is_for_message)].acquire().await) });
    let _place =
        place.await.map_err(|_| Trouble::Unavailable("too many queries are running; try again shortly".into()))?;
    let (most, order) = tokio::task::block_in_place(|| {
        let order = Order { job: job(), time: time.0, memory: bounds.query_memory.0 as u64 };
        let most = if matches!(order.job, Job::Read { .. }) { bounds.statements } else { bounds.query_result };
        (most, serde_json::to_vec(&order).expect("it is plain data"))
    });
    match timeout(time.0, converse(order, most, bounds.query_memory)).await {
        Ok(Ok(result)) => result.map_err(Trouble::Refused),
        Ok(Err(error)) => Err(Trouble::Unavailable(format!("the bus cannot run its query process: {error}"))),
        Err(_) => Err(Trouble::Refused(format!("it takes longer than the limit of {time}"))),
    }
}

async fn converse(order: Vec<u8>, most: Size, memory: Size) -> io::Result<Result<(String, Bytes), String>> {
    // This name is the running program's even after an upgrade has replaced its file.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut child = (Command::new(program).arg0("wsmb").arg(COMMAND))
        // Or the allocator would claim a gigabyte at the start, and the limit would not count what it hands out.
        .env("MIMALLOC_ARENA_RESERVE", "0")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    child.stdin.take().expect("it is piped").write_all(&order).await?;
    let (mut output, mut complaint) = (Vec::new(), Vec::new());
    let (stdout, stderr) = (child.stdout.take().expect("it is piped"), child.stderr.take().expect("it is piped"));
    let complaining =
        tokio::spawn(async move { stderr.take(500).read_to_end(&mut complaint).await.map(|_| complaint) });
    if stdout.take(most.0 as u64 + 1).read_to_end(&mut output).await? > most.0 {
        return Ok(Err(format!("the result is larger than the limit of {most}")));
    }
    let (status, complaint) = (child.wait().await?, complaining.await??);
    Ok(match (status.code(), output.iter().position(|byte| *byte == b'\n')) {
        (Some(0), Some(end)) => {
            Ok((String::from_utf8_lossy(&output[..end]).into(), Bytes::from(output).slice(end + 1..)))
        }
        (Some(_), _) => Err(String::from_utf8_lossy(&complaint).trim_start_matches("error: ").trim_end().to_owned()),
        (None, _) => Err(format!("it needs more memory than the limit of {memory}, or nests too deeply")),
    })
}
