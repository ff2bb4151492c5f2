use wsmb_store::*;

use crate::bench::*;

async fn line_up(bench: &Bench, names: &[&str]) -> Vec<Entry> {
    bench.add_all(names.iter().map(|name| ordered(name, "k")).collect::<Vec<_>>()).await
}

on_both! {
    async fn priority_chooses_only_among_keys(bench) {
        for (name, key, priority) in [("a1", "a", 0), ("a2", "a", 9), ("b1", "b", 5)] {
            bench.add(NewMessage { priority, ..ordered(name, key) }).await;
        }
        assert_eq!(bench.drain().await, ["b1", "a1", "a2"]);
    }

    async fn a_key_waits_while_its_head_backs_off(bench) {
        line_up(bench, &["1", "2"]).await;
        bench.end(&bench.take_only("1").await, Then::RetryAt(START + 5)).await;
        assert_eq!(bench.take().await, []);
        bench.pass(5);
        assert_eq!(bench.drain().await, ["1", "2"]);
    }

    async fn a_held_message_stops_its_key_and_is_retried_first(bench) {
        line_up(bench, &["1", "2"]).await;
        let dead = bench.end(&bench.take_only("1").await, Then::Hold(State::Dead)).await;
        assert!(dead.is_head());
        bench.add(ordered("other", "j")).await;
        assert_eq!(bench.drain().await, ["other"]);
        bench.retry(vec![dead]).await.unwrap();
        assert_eq!(bench.drain().await, ["1", "2"]);
    }

    async fn resolving_a_held_message_lets_its_key_go_on(bench) {
        line_up(bench, &["1", "2"]).await;
        let doubt = bench.end(&bench.take_only("1").await, Then::Hold(State::InDoubt)).await;
        bench.resolve(vec![doubt], State::Delivered, None).await.unwrap();
        assert_eq!(bench.drain().await, ["2"]);
    }

    async fn a_retried_message_whose_key_went_on_follows_the_one_in_flight(bench) {
        line_up(bench, &["1", "2", "3"]).await;
        let dead = bench.end(&bench.take_only("1").await, Then::End(State::Dead)).await;
        let flying = bench.take_only("2").await;
        bench.retry(vec![dead]).await.unwrap();
        assert_eq!(bench.take().await, []);
        bench.end(&flying, DELIVERED).await;
        assert_eq!(bench.drain().await, ["1", "3"]);
    }

    async fn messages_that_are_retried_together_keep_their_order(bench) {
        line_up(bench, &["1", "2", "3"]).await;
        let mut dead = Vec::new();
        for name in ["1", "2", "3"] {
            dead.insert(0, bench.end(&bench.take_only(name).await, Then::End(State::Dead)).await);
        }
        bench.retry(dead).await.unwrap();
        assert_eq!(bench.drain().await, ["1", "2", "3"]);
    }

    async fn expired_messages_hold_no_key(bench) {
        let brief = |name| expiring(5, ordered(name, "k"));
        bench.add_all(vec![brief("1"), brief("2"), ordered("3", "k"), brief("4"), ordered("5", "k")]).await;
        bench.pass(5);
        assert_eq!(bench.expire(9).await.unwrap().len(), 3);
        assert_eq!(bench.drain().await, ["3", "5"]);
    }

    async fn a_correction_has_the_place_of_what_it_replaces(bench) {
        let entries = line_up(bench, &["1", "2", "3"]).await;
        let dead = bench.end(&bench.take_only("1").await, Then::Hold(State::Dead)).await;
        bench.replace(None, vec![(entries[1].clone(), to("crm", message("moved")))]).await.unwrap();
        assert_eq!(bench.take().await, []);
        bench.replace(None, vec![(dead, message("fixed"))]).await.unwrap();
        assert_eq!(bench.drain().await, ["fixed", "moved", "3"]);
    }

    async fn a_destination_that_is_stuck_holds_up_no_other_of_its_list(bench) {
        bench.add(copies("1", "k", &["erp", "crm"])).await;
        bench.add(copies("2", "k", &["erp", "crm"])).await;
        let taken = bench.take().await;
        assert_eq!(names(&taken), ["1", "1"]);
        bench.end(&taken[0], Then::Hold(State::Dead)).await;
        bench.end(&taken[1], DELIVERED).await;
        assert_eq!(bench.take_only("2").await.queue, taken[1].queue);
    }

    async fn a_message_on_another_route_waits_for_all_that_came_before_it(bench) {
        bench.add(copies("1", "k", &["erp", "crm"])).await;
        bench.add(copies("2", "k", &["audit"])).await;
        bench.add(copies("3", "k", &["erp", "crm"])).await;
        let taken = bench.take().await;
        bench.end(&taken[0], DELIVERED).await;
        assert_eq!(bench.take().await, []);
        bench.end(&taken[1], DELIVERED).await;
        assert_eq!(bench.drain().await, ["2", "3", "3"]);
    }
}
