use std::time::{Duration, Instant};

use wsmb_store::*;

use crate::bench::*;

on_both! {
    async fn a_request_is_removed_when_its_retention_has_run_from_its_end(bench) {
        let entry = bench.add(message("a")).await;
        bench.end(&bench.take_only("a").await, Then::RetryAt(0)).await;
        bench.pass(RETENTION);
        bench.drain().await;
        bench.pass(RETENTION - 1);
        assert_eq!(bench.purge(9).await.unwrap(), 0);
        bench.pass(1);
        assert_eq!(bench.purge(9).await.unwrap(), 1);
        assert!(bench.request(entry.request, true).await.unwrap().is_none());
        assert_eq!((bench.find(any()).await, bench.ending(entry.id).await.unwrap()), (vec![], None));
    }

    async fn a_dead_letter_a_debt_or_a_key_in_force_keeps_its_request(bench) {
        bench.add(message("dead")).await;
        bench.end(&bench.take_only("dead").await, Then::End(State::Dead)).await;
        bench.add(with(message("owing"), |request| request.wants = 1)).await;
        bench.add(keyed(message("keyed"), Key { until: START + 2 * RETENTION, ..key(1) })).await;
        bench.drain().await;
        bench.pass(RETENTION);
        assert_eq!(bench.purge(9).await.unwrap(), 0);
        bench.pass(RETENTION);
        bench.purge(9).await.unwrap();
        assert_eq!(names(&bench.find(any()).await), ["dead", "owing"]);
    }

    async fn a_request_without_messages_is_removed_too(bench) {
        bench.add_all(keyed(vec![], key(1))).await;
        bench.pass(RETENTION);
        assert_eq!(bench.purge(9).await.unwrap(), 1);
    }
}

/// The store tidies up by itself once it has been quiet.
async fn until_the_files(bench: &Bench, hold: impl Fn(&[u8]) -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    let files = || bench.folder().read_dir().unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap());
    while !hold(&files().collect::<Vec<_>>().concat()) {
        assert!(Instant::now() < deadline, "the files never came to that");
        // As in the bus, sweeps that find nothing go on all the while.
        bench.expire(9).await.unwrap();
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

#[tokio::test]
async fn purging_gives_the_space_back() {
    let bench = Bench::sqlite();
    bench.add(vec![message("a"); 40]).await;
    for claimed in bench.take().await {
        let large = Settlement { ending: Some(vec![1; 100_000].into()), ..settlement(DELIVERED) };
        bench.settle(&claimed, large).await.unwrap();
    }
    until_the_files(&bench, |bytes| bytes.len() > 4_000_000).await;
    bench.pass(RETENTION);
    bench.purge(9).await.unwrap();
    until_the_files(&bench, |bytes| bytes.len() < 400_000).await;
}

#[tokio::test]
async fn a_delivered_body_is_gone_from_the_folder() {
    let bench = Bench::sqlite();
    let has_secret = |bytes: &[u8]| bytes.windows(7).any(|window| window == b"hunter2");
    let secret = |times| NewMessage { body: "hunter2".repeat(times).into(), ..message("a") };
    for times in [1, 150, 150, 150, 150, 5000] {
        bench.add_all(vec![secret(times), direct("neighbour")]).await;
    }
    until_the_files(&bench, has_secret).await;
    bench.drain().await;
    until_the_files(&bench, |bytes| !has_secret(bytes)).await;
}
