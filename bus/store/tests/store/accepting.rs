use futures_util::future::join_all;
use wsmb_store::*;

use crate::bench::*;

const FULL: Acceptance = Acceptance::Refused(Refusal::QueueFull);

fn at_most(most: i64, messages: impl Into<Draft>) -> Draft {
    with(messages, |request| request.capacity.messages = Some(most))
}

on_both! {
    async fn a_request_outlasts_a_restart_with_all_its_parts(bench) {
        let draft = keyed(vec![message("a"), to("crm", message("b"))], key(1));
        let draft = with(draft, |request| (request.secret, request.context) = ([9; 16], "context".into()));
        let entries = bench.add_all(draft).await;

        let bench = bench.restart();
        let request = bench.request_of(&entries[0]).await;
        assert_eq!(request.messages, entries);
        assert_eq!((&request.secret[..], &request.context[..]), (&[9; 16][..], &b"context"[..]));
        assert_eq!((&*request.caller, request.open), ("shop", true));
        assert_eq!(request.fingerprint.unwrap(), key(1).fingerprint[..]);
        assert_eq!(bench.request(request.id, false).await.unwrap().unwrap().messages, []);
        assert!(bench.add(message("c")).await.id > entries[1].id);
    }

    async fn of_a_hundred_requests_with_one_key_one_is_new(bench) {
        let answers = join_all((0..100).map(|_| bench.offer(keyed(message("a"), key(1))))).await;
        let holder = bench.holder(key(1).hash).await.unwrap().unwrap();
        assert_eq!(answers.iter().filter(|answer| **answer == Acceptance::Duplicate(holder)).count(), 99);
        assert_eq!(bench.drain().await, ["a"]);
        assert_eq!(bench.restart().offer(keyed(message("a"), key(1))).await, Acceptance::Duplicate(holder));
    }

    async fn a_key_holds_for_its_window_and_while_its_message_is_unresolved(bench) {
        let done = bench.add(keyed(message("done"), key(1))).await;
        bench.drain().await;
        let waiting = bench.add(keyed(message("waiting"), key(2))).await;
        bench.pass(999);
        assert_eq!(bench.holder(key(1).hash).await.unwrap(), Some(done.request));
        bench.pass(1);
        assert_eq!(bench.holder(key(1).hash).await.unwrap(), None);
        bench.add(keyed(message("again"), key(1))).await;
        assert_eq!(bench.offer(keyed(message("again"), key(2))).await, Acceptance::Duplicate(waiting.request));
    }

    async fn a_key_is_taken_once_and_only_from_the_revision_that_was_seen(bench) {
        let first = bench.add(keyed(message("a"), key(1))).await;
        let taking = |revision| keyed(message("b"), Key { take_from: Some((first.request, revision)), ..key(1) });
        let stale = bench.request_of(&first).await.revision;
        bench.drain().await;
        assert_eq!(bench.offer(taking(stale)).await, Acceptance::Duplicate(first.request));
        let seen = bench.request_of(&first).await.revision;
        let second = bench.add(taking(seen)).await;
        assert_eq!(bench.offer(taking(seen)).await, Acceptance::Duplicate(second.request));
    }

    async fn requests_that_come_together_fill_a_queue_exactly(bench) {
        let answers = join_all((0..50).map(|_| bench.offer(at_most(7, message("a"))))).await;
        assert_eq!(answers.iter().filter(|answer| **answer != FULL).count(), 7);
    }

    async fn a_request_that_does_not_fit_leaves_neither_a_part_nor_its_key(bench) {
        let parts = vec![to("crm", message("a")), message("b"), message("c")];
        assert_eq!(bench.offer(keyed(at_most(1, parts), key(1))).await, FULL);
        assert_eq!((bench.find(any()).await, bench.holder(key(1).hash).await.unwrap()), (vec![], None));
    }

    async fn dead_letters_take_up_bytes_until_they_are_resolved(bench) {
        let within_five = |name| with(message(name), |request| request.capacity.bytes = Some(5));
        bench.add(within_five("four")).await;
        let dead = bench.end(&bench.take_only("four").await, Then::End(State::Dead)).await;
        assert_eq!(bench.offer(within_five("12")).await, FULL);
        bench.add(within_five("1")).await;
        bench.resolve(vec![dead], State::Dropped, None).await.unwrap();
        bench.add(within_five("12")).await;
    }

    async fn a_duplicate_is_recognised_at_a_full_queue(bench) {
        let first = bench.add(keyed(message("a"), key(1))).await;
        assert_eq!(bench.offer(keyed(at_most(1, message("a")), key(1))).await, Acceptance::Duplicate(first.request));
    }

    async fn odd_text_and_empty_or_large_bodies_are_stored(bench) {
        let large: Vec<u8> = (0..3_000_000).map(|index| index as u8).collect();
        let odd = NewMessage { body: large.clone().into(), ..ordered("'?1 $1 \0 é", &"k\0".repeat(5000)) };
        bench.add_all(vec![odd, message("")]).await;
        let claims = bench.claim(1, 9, fence()).await.unwrap().0;
        assert!(claims[0].body == large && claims[1].body.is_empty());
        assert!(claims[0].entry.name.starts_with("'?1 $1 "));
    }

    async fn a_request_owes_once_its_last_message_ends_and_pays_once(bench) {
        bench.add(with(vec![message("a"), message("b")], |request| request.wants = 3)).await;
        let taken = bench.take().await;
        bench.end(&taken[0], DELIVERED).await;
        assert_eq!(bench.owing(0, 9).await.unwrap(), [0; 0]);
        let dead = bench.end(&taken[1], Then::End(State::Dead)).await;
        let request = bench.request_of(&dead).await;
        assert_eq!((request.owes, bench.owing(0, 9).await.unwrap()), (3, vec![request.id]));
        assert_eq!(bench.owing(request.id, 9).await.unwrap(), [0; 0]);

        let pay = |revision| bench.pay(request.id, revision, 1, vec![Draft::from(message("report")).0]);
        assert_eq!(pay(request.revision - 1).await.unwrap(), []);
        assert_eq!(names(&pay(request.revision).await.unwrap()), ["report"]);
        assert_eq!(pay(request.revision).await.unwrap(), []);

        bench.retry(vec![dead.clone()]).await.unwrap();
        bench.drain().await;
        assert_eq!(bench.request_of(&dead).await.owes, 1);
    }

    async fn a_closed_store_refuses_commands_for_certain(bench) {
        bench.close();
        assert!(!bench.accept(Draft::from(message("a")).0).await.unwrap_err().uncertain);
        assert!(bench.depths().await.is_err());
    }
}
