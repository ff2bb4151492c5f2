use wsmb_store::*;

use crate::bench::*;

fn taken(number: i64, awaited: i64) -> Acceptance {
    Acceptance::Refused(Refusal::NumberTaken { number, awaited })
}

fn impatient(number: i64) -> NewMessage {
    sequenced(Sequence { number, first: 1, skip_gap_after: Some(100), forget_after: None })
}

fn forgetful(number: i64) -> NewMessage {
    sequenced(Sequence { number, first: 1, skip_gap_after: None, forget_after: Some(100) })
}

on_both! {
    async fn numbers_leave_in_order_and_a_gap_holds_its_key(bench) {
        for number in [4, 3, 1] {
            bench.add(numbered(number)).await;
        }
        assert_eq!(bench.drain().await, ["1"]);
        let gap = Gap { service: "orders".into(), key: "k".into(), awaited: 2, since: START, waiting: 2 };
        assert_eq!(bench.trouble(9).await.unwrap().gaps, [gap]);
        assert_eq!(bench.held_keys().await.unwrap(), [vec![], vec![("orders".into(), 1)]]);
        bench.add(numbered(2)).await;
        assert_eq!(bench.drain().await, ["2", "3", "4"]);
        assert_eq!(bench.trouble(9).await.unwrap().gaps, []);
    }

    async fn a_number_that_has_come_or_passed_is_refused(bench) {
        assert_eq!(bench.offer(numbered(0)).await, taken(0, 1));
        bench.add_all(vec![numbered(3), numbered(1)]).await;
        assert_eq!(bench.offer(numbered(1)).await, taken(1, 2));
        assert_eq!(bench.offer(numbered(3)).await, taken(3, 2));
    }

    async fn a_batch_with_one_number_in_two_parts_is_refused(bench) {
        let twice = vec![numbered(1), NewMessage { name: "other".into(), ..numbered(1) }];
        assert_eq!(bench.offer(twice).await, taken(1, 1));
    }

    async fn the_copies_of_a_part_share_its_number(bench) {
        for number in [2, 1] {
            let mut part = copies(&number.to_string(), "k", &["erp", "crm"]);
            for copy in &mut part {
                copy.order.as_mut().unwrap().sequence = numbered(number).order.unwrap().sequence;
            }
            bench.add(part).await;
        }
        assert_eq!(bench.drain().await, ["1", "1", "2", "2"]);
    }

    async fn skipping_to_the_highest_number_does_not_start_the_count_again(bench) {
        bench.add(numbered(i64::MAX)).await;
        bench.skip_gap(None, "k".into()).await.unwrap();
        assert_eq!(bench.drain().await.len(), 1);
        assert_eq!(bench.offer(numbered(1)).await, taken(1, i64::MAX));
    }

    async fn only_the_awaited_number_is_let_into_a_full_queue(bench) {
        let tight = |number| with(numbered(number), |request| request.capacity.messages = Some(1));
        bench.add(tight(2)).await;
        assert_eq!(bench.offer(tight(3)).await, Acceptance::Refused(Refusal::QueueFull));
        bench.add(tight(1)).await;
        assert_eq!(bench.drain().await, ["1", "2"]);
    }

    async fn each_gap_is_given_up_after_its_own_time(bench) {
        bench.add(impatient(2)).await;
        bench.pass(99);
        bench.add(impatient(5)).await;
        assert_eq!(bench.skip_gaps(9).await.unwrap(), []);
        bench.pass(1);
        assert_eq!(bench.skip_gaps(9).await.unwrap(), [("orders".into(), 1)]);
        assert_eq!((bench.drain().await, bench.skip_gaps(9).await.unwrap()), (vec!["2".into()], vec![]));
        bench.pass(100);
        assert_eq!(bench.skip_gaps(9).await.unwrap(), [("orders".into(), 3)]);
        assert_eq!(bench.offer(impatient(4)).await, taken(4, 6));
    }

    async fn an_operator_skips_the_gap_of_the_named_key_and_service(bench) {
        bench.add(numbered(2)).await;
        assert_eq!(bench.skip_gap(None, "j".into()).await.unwrap(), 0);
        assert_eq!(bench.skip_gap(Some("billing".into()), "k".into()).await.unwrap(), 0);
        assert_eq!(bench.skip_gap(Some("orders".into()), "k".into()).await.unwrap(), 1);
        assert_eq!(bench.drain().await, ["2"]);
    }

    async fn a_counter_is_forgotten_only_once_its_key_is_idle(bench) {
        bench.add(forgetful(1)).await;
        bench.pass(100);
        assert_eq!(bench.purge(9).await.unwrap(), 0);
        bench.drain().await;
        assert_eq!(bench.offer(forgetful(1)).await, taken(1, 2));
        bench.pass(100);
        assert_eq!(bench.purge(9).await.unwrap(), 1);
        bench.add(forgetful(1)).await;
    }

    async fn a_counter_with_a_gap_is_not_forgotten(bench) {
        bench.add(forgetful(2)).await;
        bench.pass(1000);
        assert_eq!(bench.purge(9).await.unwrap(), 0);
        assert_eq!(bench.offer(forgetful(2)).await, taken(2, 1));
    }

    async fn an_early_message_that_expired_or_was_dropped_has_used_its_number(bench) {
        let entries = bench.add_all(vec![expiring(5, numbered(2)), numbered(3), numbered(4), numbered(5)]).await;
        bench.resolve(vec![entries[1].clone()], State::Dropped, None).await.unwrap();
        bench.pass(5);
        let expired = bench.expire(9).await.unwrap();
        bench.add(numbered(1)).await;
        bench.retry(expired).await.unwrap();
        assert_eq!(bench.drain().await, ["1", "2", "4", "5"]);
    }

    async fn an_early_message_that_is_retried_or_corrected_still_waits(bench) {
        let entries = bench.add_all(vec![expiring(5, numbered(2)), numbered(3)]).await;
        bench.pass(5);
        bench.retry(bench.expire(9).await.unwrap()).await.unwrap();
        bench.replace(None, vec![(entries[1].clone(), message("fixed"))]).await.unwrap();
        assert_eq!(bench.take().await, []);
        bench.add(numbered(1)).await;
        assert_eq!(bench.drain().await, ["1", "2", "fixed"]);
    }

    async fn a_correction_is_sent_although_a_later_count_has_its_number(bench) {
        bench.add_all(vec![forgetful(1), forgetful(2)]).await;
        bench.end(&bench.take_only("1").await, DELIVERED).await;
        let dead = bench.end(&bench.take_only("2").await, Then::End(State::Dead)).await;
        bench.pass(100);
        bench.purge(9).await.unwrap();
        bench.add(forgetful(2)).await;
        bench.replace(None, vec![(dead, message("fixed"))]).await.unwrap();
        assert_eq!(bench.drain().await, ["fixed"]);
    }
}
