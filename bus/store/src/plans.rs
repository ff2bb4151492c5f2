//! The statements that run for each message use an index, on both databases, singly and in batches.

use std::sync::{Arc, Barrier};

use futures_util::future::try_join_all;

use crate::sql::{Sql, SqlExt, Value, params};
use crate::tests::stores;
use crate::{
    Error, HistoryLimits, Key, Mark, NewMessage, NewPassage, NewRequest, Order, Parking, Pick, Piece, Record, Session,
    Settlement, State, Store, Then,
};

const GROWING: [&str; 13] = [
    "history",
    "messages",
    "endings",
    "attempts",
    "bodies",
    "requests",
    "marks",
    "subscriptions",
    "records",
    "sessions",
    "aggregates",
    "pieces",
    "parked",
];

/// Enough of them for each statement to run over arrays.
async fn deliver_in_batches(store: &Store, message: &NewMessage) -> Result<(), Error> {
    let request = |number: u8| {
        let order = Order { key: String::new(), lane: (number % 8).into(), route: 0, track: 0, sequence: None };
        let key = Key { hash: [number; 16], fingerprint: [0; 16], until: 0, take_from: None, takes_over: false };
        let messages = vec![NewMessage { order: Some(order), ..message.clone() }];
        NewRequest { key: Some(key), messages, ..NewRequest::default() }
    };
    try_join_all((0..24).map(|number| store.accept(request(number)))).await?;
    let (then, error) = (Then::End(State::Delivered), Some(Default::default()));
    let settlement = Settlement { then, error, ending: Some("reply".into()), reached: true, repeatable: false };
    let queue = store.queues().await?.pop().unwrap().0;
    while let claims @ [_, ..] = &store.claim(queue, 8, 1).await?.0[..] {
        try_join_all(claims.iter().map(|claim| store.settle(&claim.entry, settlement.clone()))).await?;
    }
    assert_eq!((store.purge(100).await?, store.expire(1).await?, store.adopt_orphans().await?), (24, vec![], vec![]));
    Ok(())
}

async fn use_every_statement(store: &Store) -> Result<(), Error> {
    let subscription = store.subscribe("topic:t".into(), String::new(), i64::MAX, 1).await?.unwrap();
    let queue = subscription.queue();
    let copy = NewMessage { queue: queue.clone(), body: "shared".into(), ..NewMessage::default() };
    let (waiting, mut other) = (copy.clone(), copy.clone());
    other.queue.service = "other".into();
    deliver_in_batches(store, &other).await?;
    store.accept(NewRequest { messages: vec![copy; 3], ..NewRequest::default() }).await?;
    store.pending(queue.clone(), 0).await?;
    let pick = Pick { among: None, most: 1, bytes: 1, hide_for: Some(0), most_takings: None };
    store.pick(queue.clone(), pick.clone()).await?;
    let taken = store.pick(queue, pick).await?.taken.remove(0);
    store.acknowledge("topic:t".into(), vec![(taken.entry.id, taken.receipt.unwrap())]).await?;
    store.lease(subscription.id, 0).await?;
    assert_eq!((store.clear_away(0, 9).await?, store.clear_away(0, 9).await?), (2, 1));
    store.mark(Mark { hash: [0; 16], until: 0 }).await?;
    store.put_records(vec![Record { name: "r".into(), version: 0, until: 0, body: None }]).await?;
    store.records_after(0, 1).await?;
    store.bind_session([0; 16], Session { offer: "o".into(), until: 0 }, None).await?;
    store.session([0; 16]).await?;
    assert_eq!(store.forget_records(0, 9).await?, 2);
    let (limits, (family, head, stops)) = (HistoryLimits { keep: 0, bytes: 0 }, Default::default());
    store.add_history(vec![NewPassage { service: "s".into(), family, head, stops, limits }]).await?;
    for (service, family) in [(None, None), (Some("s"), None), (None, Some("f"))] {
        store.history(service.map(Into::into), family.map(Into::into), i64::MAX, 1).await?;
    }
    store.history_stops(1).await?;
    store.collect(Piece { is_last: true, largest: (1, 1), ..Piece::default() }).await?;
    let closed = store.closed_aggregates(String::new(), 1).await?.remove(0);
    store.aggregates(0, 1).await?;
    store.pieces(closed.id).await?;
    store.release(closed.id, 1, NewRequest::default()).await?;
    store.accept(NewRequest { messages: vec![waiting], ..NewRequest::default() }).await?;
    let (shelf, caller, request) = Default::default();
    store.park(Parking { shelf, caller, request, keep: 0, most_bytes: 1, parts: vec![([0; 16], "p".into())] }).await?;
    store.parked([0; 16]).await?;
    assert_eq!(store.forget_parked(9).await?, 1);
    store.forget_marks(1).await.map(drop)
}

/// What a connection to PostgreSQL has run: each statement, its number of parameters, and its plan.
fn prepared(sql: &mut dyn Sql) -> Result<Vec<(String, usize, Vec<String>)>, Error> {
    let list = "SELECT name, statement, cardinality(parameter_types)::bigint FROM pg_prepared_statements
                WHERE cardinality(parameter_types) > 0";
    let statements: Vec<(String, String, i64)> =
        sql.all(list, params![], |row| Ok((row.get()?, row.get()?, row.get()?)))?;
    let explain = |(name, statement, count): (String, String, i64)| {
        let explain = format!("EXPLAIN EXECUTE {name}({})", vec!["NULL"; count as usize].join(", "));
        Ok((statement.replace('$', "?"), count as usize, sql.all(&explain, params![], |row| row.get())?))
    };
    statements.into_iter().map(explain).collect()
}

#[tokio::test]
async fn no_statement_walks_or_sorts_a_table_that_grows() {
    let (_folder, [(_, sqlite), (_, postgres)]) = stores();
    // The planner is at its worst when it knows that the tables are empty.
    postgres.write(|transaction| transaction.sql.execute("ANALYZE", params![])).await.unwrap();
    use_every_statement(&postgres).await.unwrap();
    // Each reader has its own connection, and waiting for one another brings out all of them.
    let all_readers = Arc::new(Barrier::new(crate::store::READERS));
    let readers = (0..crate::store::READERS).map(|_| all_readers.clone()).map(|barrier| {
        postgres.read(move |sql| {
            barrier.wait();
            prepared(sql)
        })
    });
    let mut statements = try_join_all(readers).await.unwrap().concat();
    statements.extend(postgres.write(|transaction| prepared(transaction.sql)).await.unwrap());
    statements.extend(postgres.write_claim(|transaction| prepared(transaction.sql)).await.unwrap());
    let batches = statements.iter().filter(|(statement, ..)| statement.contains("unnest")).count();
    assert!(statements.len() > 60 && batches > 12, "{statements:#?}");

    let grows = |line: &str, word: &str| GROWING.iter().any(|table| line.contains(&format!("{word} {table}")));
    for (statement, count, plan) in statements {
        for (index, line) in plan.iter().enumerate() {
            let is_narrowed = plan.get(index + 1).is_some_and(|next| next.contains("Index Cond"));
            let walks = line.contains("Scan") && grows(line, " on") && !is_narrowed;
            assert!(!walks && !line.contains("Sort"), "PostgreSQL, {statement}: {plan:#?}");
        }
        if statement.contains("unnest") {
            continue;
        }
        let explain = format!("EXPLAIN QUERY PLAN {}", statement.split(" FOR UPDATE").next().unwrap());
        let plan = sqlite.write(move |transaction| {
            transaction.sql.all(&explain, &vec![Value::Null; count], |row| {
                (0..3).try_for_each(|_| row.get::<i64>().map(drop)).and_then(|()| row.get::<String>())
            })
        });
        let plan = plan.await.unwrap();
        assert!(
            !plan.iter().any(|line| grows(line, "SCAN") || line.contains("B-TREE")),
            "SQLite, {statement}: {plan:#?}"
        );
    }
}
