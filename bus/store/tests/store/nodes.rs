//! What only PostgreSQL has: several nodes, and a server that goes away.

use futures_util::future::join_all;
use wsmb_store::*;

use crate::bench::*;
use crate::invariants::{Inspector, check};
use crate::server::{Server, fresh_database, psql};

#[tokio::test]
async fn nodes_that_claim_at_once_take_each_message_once() {
    let url = fresh_database();
    // A snapshot from before a writer's turn would hide what the other node has just done.
    let name = url.rsplit('/').next().unwrap();
    psql(&url, &format!("ALTER DATABASE {name} SET default_transaction_isolation = 'repeatable read'"));
    let nodes = std::thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| Bench::at(url.clone()))).map(|opening| opening.join().unwrap())
    });
    let accepted = join_all((0..200).map(|number| nodes[number % 2].add(message("a")))).await;
    let claimed = join_all(nodes.iter().map(async |node| {
        let mut ids = Vec::new();
        while let claims @ [_, ..] = &node.claim(1, 3, fence()).await.unwrap().0[..] {
            ids.extend(claims.iter().map(|claim| claim.entry.id));
        }
        ids
    }));
    let (mut claimed, mut accepted) = (claimed.await.concat(), Vec::from_iter(accepted.iter().map(|entry| entry.id)));
    claimed.sort_unstable();
    accepted.sort_unstable();
    assert_eq!(claimed, accepted);
    check(&nodes[0]).await;
}

#[tokio::test]
async fn a_key_is_new_at_one_node_only() {
    let first = Bench::postgres();
    let nodes = [first.another_node(), first];
    let answers = join_all((0..100).map(|number| nodes[number % 2].offer(keyed(message("a"), key(1))))).await;
    assert_eq!(answers.iter().filter(|answer| matches!(answer, Acceptance::New(..))).count(), 1);
}

#[tokio::test]
async fn the_work_of_a_node_is_its_own_until_it_closes() {
    let first = Bench::postgres();
    let (second, third) = (first.another_node(), first.another_node());
    let reserved = first.add_all(vec![direct("reserved"), message("a")]).await.remove(0);
    let claimed = first.take_only("a").await;
    assert_eq!(second.adopt_orphans().await.unwrap(), []);
    assert_eq!(second.begin(reserved.id, fence()).await.unwrap(), None);
    assert!(!second.settle(&claimed, settlement(DELIVERED)).await.unwrap());

    first.close();
    assert_eq!(second.adopt_orphans().await.unwrap().len(), 2);
    assert_eq!(third.adopt_orphans().await.unwrap(), []);
}

#[tokio::test]
async fn a_claim_passes_over_locked_messages_and_does_not_wait_for_other_writers() {
    let bench = Bench::postgres();
    bench.add_all(vec![message("locked"), message("free")]).await;
    let hold =
        "BEGIN; SELECT pg_advisory_xact_lock(-2004053346); SELECT 1 FROM messages WHERE name = 'locked' FOR UPDATE";
    let location = bench.location.clone();
    let writer = std::thread::spawn(move || {
        let mut writer = Inspector::new(&location);
        writer.run(hold);
        writer
    });
    let writer = writer.join().unwrap();
    bench.take_only("free").await;
    std::thread::spawn(move || drop(writer)).join().unwrap();
}

#[tokio::test]
async fn a_store_is_not_migrated_under_a_running_node() {
    let url = fresh_database();
    let running = Bench::at(url.clone());
    psql(&url, "UPDATE wsmb.wsmb SET version = version - 1");
    let opened = Store::open(&running.location, std::sync::Arc::new(|| START));
    assert!(matches!(opened, Err(OpenError::InUse { .. })));
}

#[tokio::test]
async fn nodes_hear_what_the_others_have_committed() {
    let first = Bench::postgres();
    let second = first.another_node();
    let mut news = first.news();
    let entry = second.add(message("a")).await;
    second.drain().await;
    let mut heard = Vec::new();
    while !heard.contains(&News::Ended(entry.request)) {
        heard.push(tokio::time::timeout(std::time::Duration::from_secs(30), news.recv()).await.unwrap().unwrap());
    }
    assert!(heard.contains(&News::Queue(entry.queue)), "{heard:?}");
}

#[tokio::test]
async fn a_store_fails_while_its_server_is_down_and_then_goes_on() {
    let server = Server::new();
    let bench = Bench::at(server.fresh_database());
    bench.add(message("before")).await;
    let claimed = bench.take_only("before").await;

    server.stop();
    assert!(!bench.accept(Draft::from(message("during")).0).await.unwrap_err().uncertain);
    assert!(bench.depths().await.is_err());
    server.start();
    bench.add(message("after")).await;
    assert_eq!(bench.another_node().adopt_orphans().await.unwrap(), []);
    bench.end(&claimed, DELIVERED).await;

    // A restart between two commands is not noticed at all.
    server.stop();
    server.start();
    assert_eq!(bench.drain().await, ["after"]);
}
