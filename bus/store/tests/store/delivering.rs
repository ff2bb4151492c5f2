use wsmb_store::*;

use crate::bench::*;

on_both! {
    async fn a_message_is_claimed_with_its_body_and_leaves_only_its_reply(bench) {
        let accepted = bench.add(message("a")).await;
        let (claims, next) = bench.claim(accepted.queue, 10, fence()).await.unwrap();
        let [Claim { entry, body }] = &claims[..] else { panic!("{claims:?}") };
        assert_eq!((entry.state, entry.attempts, &body[..], next), (State::Sending, 1, &b"a"[..], None));
        assert_eq!(bench.take().await, []);

        let delivered = bench.end(entry, DELIVERED).await;
        assert_eq!((delivered.state, delivered.reached, delivered.repeatable), (State::Delivered, true, false));
        let details = bench.details(entry.id).await.unwrap();
        assert_eq!((details.body, details.attempts), (None, vec![]));
        assert_eq!(bench.ending(entry.id).await.unwrap().unwrap(), "reply");
    }

    async fn messages_leave_by_priority_and_then_by_age(bench) {
        for (name, priority) in [("low", -1), ("old", 0), ("young", 0), ("high", 5)] {
            bench.add(NewMessage { priority, ..message(name) }).await;
        }
        assert_eq!(bench.claim(1, 1, fence()).await.unwrap().0[0].entry.name, "high");
        assert_eq!(bench.drain().await, ["old", "young", "low"]);
    }

    async fn a_retry_waits_until_it_is_due(bench) {
        bench.add(message("a")).await;
        bench.end(&bench.take_only("a").await, Then::RetryAt(START + 100)).await;
        bench.pass(99);
        let (claims, next) = bench.claim(1, 10, fence()).await.unwrap();
        assert_eq!((claims.len(), next), (0, Some(START + 100)));
        bench.pass(1);
        assert_eq!(bench.take_only("a").await.attempts, 2);
    }

    async fn the_first_and_the_last_ten_attempts_are_kept(bench) {
        let entry = bench.add(message("a")).await;
        for _ in 0..25 {
            bench.end(&bench.take_only("a").await, Then::RetryAt(0)).await;
        }
        let attempts = bench.details(entry.id).await.unwrap().attempts;
        assert_eq!(attempts[0], Attempt { number: 1, at: START, error: "http-500".into(), cause: "it broke".into() });
        assert!(attempts.iter().map(|attempt| attempt.number).eq((1..=10).chain(16..=25)));
    }

    async fn an_attempt_without_an_ending_removes_that_of_the_last(bench) {
        let entry = bench.add(message("a")).await;
        bench.end(&bench.take_only("a").await, Then::RetryAt(0)).await;
        let silent = Settlement { ending: None, reached: false, ..settlement(DELIVERED) };
        bench.settle(&bench.take_only("a").await, silent).await.unwrap();
        assert_eq!(bench.ending(entry.id).await.unwrap(), None);
        assert!(bench.current(&entry).await.reached);
    }

    async fn a_stale_settle_changes_nothing(bench) {
        let accepted = bench.add(message("a")).await;
        let first = bench.take_only("a").await;
        bench.end(&first, Then::RetryAt(0)).await;
        let second = bench.take_only("a").await;
        for stale in [&accepted, &first] {
            assert!(!bench.settle(stale, settlement(DELIVERED)).await.unwrap());
        }
        assert_eq!(bench.current(&second).await, second);
        let dead = bench.end(&second, Then::End(State::Dead)).await;
        assert!(!bench.settle(&second, settlement(DELIVERED)).await.unwrap());
        assert_eq!(bench.current(&second).await, dead);
    }

    async fn unclaiming_puts_back_only_what_its_fence_took(bench) {
        bench.add_all(vec![ordered("a", "k"), message("b")]).await;
        let lost = fence();
        bench.claim(1, 1, lost).await.unwrap();
        bench.take_only("b").await;
        bench.unclaim(1, lost).await.unwrap();
        assert_eq!(bench.take_only("a").await.attempts, 1);
    }

    async fn a_reserved_message_is_begun_under_one_fence_and_by_no_worker(bench) {
        let (reserved, own) = (bench.add(direct("a")).await, fence());
        assert_eq!(bench.take().await, []);
        let begun = bench.begin(reserved.id, own).await.unwrap().unwrap();
        assert_eq!((begun.state, begun.attempts), (State::Sending, 1));
        assert_eq!(bench.begin(reserved.id, own).await.unwrap().as_ref(), Some(&begun));
        assert_eq!(bench.begin(reserved.id, fence()).await.unwrap(), None);
        bench.end(&begun, DELIVERED).await;
        assert_eq!(bench.begin(reserved.id, own).await.unwrap(), None);
    }

    async fn an_overdue_message_is_left_to_the_sweep_which_spares_one_in_flight(bench) {
        bench.add(expiring(10, message("flying"))).await;
        bench.take_only("flying").await;
        bench.add_all(vec![expiring(10, message("b")), expiring(9, message("a")), expiring(11, message("c"))]).await;
        bench.pass(10);
        bench.take_only("c").await;
        assert_eq!(names(&bench.expire(1).await.unwrap()), ["a"]);
        assert_eq!(names(&bench.expire(9).await.unwrap()), ["b"]);
    }

    async fn what_a_closed_node_had_in_hand_is_adopted_until_it_is_settled(bench) {
        bench.add_all(vec![message("sent"), direct("reserved")]).await;
        let claimed = bench.take_only("sent").await;
        assert_eq!(bench.adopt_orphans().await.unwrap(), []);

        let bench = bench.restart();
        bench.add(direct("own")).await;
        let mut orphans = bench.adopt_orphans().await.unwrap();
        orphans.sort_by_key(|orphan| orphan.id);
        assert_eq!(orphans.iter().map(|orphan| orphan.state).collect::<Vec<_>>(), [State::Sending, State::Reserved]);
        assert!(!bench.settle(&claimed, settlement(DELIVERED)).await.unwrap());
        bench.end(&orphans[0], Then::Hold(State::InDoubt)).await;
        assert_eq!(names(&bench.adopt_orphans().await.unwrap()), ["reserved"]);
    }
}
