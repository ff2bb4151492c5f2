use wsmb_store::*;

use crate::bench::*;

on_both! {
    async fn a_retry_ends_a_backoff_and_a_deadline_that_has_passed(bench) {
        bench.add_all(vec![expiring(5, message("late")), expiring(50, message("in time"))]).await;
        for claimed in bench.take().await {
            bench.end(&claimed, Then::RetryAt(START + 9000)).await;
        }
        bench.pass(5);
        bench.expire(9).await.unwrap();
        bench.retry(bench.find(any()).await).await.unwrap();
        let deadlines: Vec<_> = bench.take().await.iter().map(|entry| entry.expires_at).collect();
        assert_eq!(deadlines, [None, Some(START + 50)]);
    }

    async fn nothing_is_done_to_a_message_in_flight_or_tried_since_it_was_seen(bench) {
        let seen = bench.add(message("a")).await;
        let flying = bench.take_only("a").await;
        assert_eq!(bench.resolve(vec![flying.clone()], State::Dropped, None).await.unwrap(), []);
        assert_eq!(bench.retry(vec![flying.clone()]).await.unwrap(), []);
        bench.end(&flying, Then::RetryAt(0)).await;
        assert_eq!(bench.resolve(vec![seen.clone()], State::Dropped, None).await.unwrap(), []);
        assert_eq!(bench.replace(None, vec![(seen, message("b"))]).await.unwrap(), []);
        assert_eq!(bench.drain().await, ["a"]);
        assert_eq!(bench.retry(bench.find(any()).await).await.unwrap(), []);
    }

    async fn resolving_keeps_what_a_message_met_unless_told_otherwise(bench) {
        bench.add_all(vec![message("a"), message("b")]).await;
        let taken = bench.take().await;
        let kept = bench.end(&taken[0], Then::End(State::Dead)).await;
        let changed = bench.end(&taken[1], Then::End(State::InDoubt)).await;
        let verdict = Settlement { ending: Some("verdict".into()), ..settlement(DELIVERED) };
        bench.resolve(vec![kept.clone()], State::Dropped, None).await.unwrap();
        bench.resolve(vec![changed.clone()], State::Dropped, Some(verdict)).await.unwrap();
        assert_eq!(bench.ending(kept.id).await.unwrap().unwrap(), "reply");
        assert_eq!(bench.ending(changed.id).await.unwrap().unwrap(), "verdict");
        assert_eq!(bench.current(&changed).await.state, State::Dropped);
    }

    async fn a_correction_is_a_linked_message_that_stands_for_the_old_one(bench) {
        let entries = bench.add_all(with(vec![message("a"), message("b")], |request| request.wants = 1)).await;
        let new = bench.replace(None, vec![(entries[0].clone(), message("fixed"))]).await.unwrap();
        assert_eq!((new[0].replaces, bench.current(&entries[0]).await.state), (Some(entries[0].id), State::Dropped));
        let request = bench.request_of(&new[0]).await;
        assert_eq!((names(&request.messages), request.owes), (vec!["fixed", "b"], 0));
        assert_eq!(bench.details(new[0].id).await.unwrap().body.unwrap(), "fixed");
    }

    async fn a_replacement_is_all_or_nothing(bench) {
        let entries = bench.add_all(vec![message("a"), message("b")]).await;
        bench.resolve(vec![entries[1].clone()], State::Dropped, None).await.unwrap();
        let pairs = entries.into_iter().map(|entry| (entry, message("new"))).collect();
        assert_eq!(bench.replace(None, pairs).await.unwrap(), []);
        assert_eq!(bench.drain().await, ["a"]);
    }

    async fn of_two_resends_one_runs_a_dropped_part_again(bench) {
        let dropped = bench.end(&bench.add(direct("a")).await, Then::End(State::Dropped)).await;
        let revision = bench.request_of(&dropped).await.revision;
        let resend = || bench.replace(Some(revision), vec![(dropped.clone(), direct("a"))]);
        assert_eq!(resend().await.unwrap()[0].state, State::Reserved);
        assert_eq!(resend().await.unwrap(), []);
    }

    async fn resuming_ends_every_pause_that_it_covers(bench) {
        for (service, destination) in [("orders", "erp"), ("orders", "erp"), ("orders", ""), ("billing", "erp")] {
            bench.set_paused(service.into(), destination.into(), true).await.unwrap();
        }
        let bench = bench.restart();
        assert_eq!(bench.pauses().await.unwrap().len(), 3);
        bench.set_paused("orders".into(), "".into(), false).await.unwrap();
        assert_eq!(bench.pauses().await.unwrap(), [("billing".into(), "erp".into())]);
    }
}
