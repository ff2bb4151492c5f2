use wsmb_store::*;

use crate::bench::*;
use crate::invariants::inspect;

async fn page_through(bench: &Bench, filter: Filter, most: usize) -> Vec<Entry> {
    let mut page = bench.list(filter.clone(), 0, None, most).await.unwrap();
    let mut all = std::mem::take(&mut page.entries);
    while let Some(after) = page.next {
        bench.add(message("meanwhile")).await;
        page = bench.list(filter.clone(), after, Some(page.until), most).await.unwrap();
        assert!(page.entries.len() <= most);
        all.append(&mut page.entries);
    }
    all
}

fn unresolved() -> Filter {
    Filter { states: State::ALL.into_iter().filter(|state| !state.is_resolved()).collect(), ..Filter::default() }
}

on_both! {
    async fn pages_give_each_match_once_and_leave_out_what_arrives_meanwhile(bench) {
        for number in 0..7 {
            bench.add(copies(&number.to_string(), "k", &["erp", "crm"])).await;
        }
        for filter in [any(), unresolved()] {
            let all = bench.find(any()).await;
            assert_eq!(page_through(bench, filter, 3).await, all);
        }
        assert_eq!(bench.list(any(), 0, None, 0).await.unwrap().entries, []);
    }

    async fn pages_over_many_queues_are_in_order_and_hold_only_matches(bench) {
        bench.add(message("delivered")).await;
        bench.end(&bench.take_only("delivered").await, Then::End(State::Delivered)).await;
        let mut added = Vec::new();
        for number in 0..60 {
            added.push(bench.add(to(&format!("to{}", number % 30), message(&number.to_string()))).await);
        }
        assert_eq!(page_through(bench, unresolved(), 7).await, added);
        let left_out = added[3].queue;
        added.retain(|entry| entry.queue != left_out);
        let queues = Some(added.iter().map(|entry| entry.queue).collect());
        assert_eq!(page_through(bench, Filter { queues, ..unresolved() }, 7).await, added);
    }

    async fn paging_crosses_a_long_stretch_without_matches(bench) {
        for name in ["wanted", "other", "wanted"] {
            bench.add(message(name)).await;
            inspect(bench, |inspector| inspector.run("UPDATE wsmb SET next_id = next_id + 1000000")).await;
        }
        for filter in [any(), unresolved()] {
            let wanted = Filter { name: Some("wanted".into()), ..filter };
            assert_eq!(names(&page_through(bench, wanted, 9).await), ["wanted", "wanted"]);
        }
    }

    async fn each_filter_narrows_the_list(bench) {
        bench.add(ordered("B#1", "k")).await;
        bench.end(&bench.take_only("B#1").await, Then::End(State::Dead)).await;
        bench.pass(10);
        let other = bench.add(NewMessage { operation: "Cancel".into(), ..to("crm", message("B2")) }).await;
        for base in [any(), unresolved()] {
            let base = || base.clone();
            for (filter, expected) in [
                (Filter { name: Some("B".into()), ..base() }, &["B#1"][..]),
                (Filter { name: Some("B2".into()), ..base() }, &["B2"]),
                (Filter { name: Some("%".into()), ..base() }, &[]),
                (Filter { id: Some(other.id), ..base() }, &["B2"]),
                (Filter { queues: Some(vec![other.queue]), ..base() }, &["B2"]),
                (Filter { queues: Some(vec![]), ..base() }, &[]),
                (Filter { states: vec![State::Dead], ..base() }, &["B#1"]),
                (Filter { operation: Some("Cancel".into()), ..base() }, &["B2"]),
                (Filter { error: Some("http-500".into()), key: Some("k".into()), ..base() }, &["B#1"]),
                (Filter { error: Some("http-500".into()), key: Some("j".into()), ..base() }, &[]),
                (Filter { accepted_before: Some(START), ..base() }, &["B#1"]),
                (Filter { accepted_after: Some(START + 1), ..base() }, &["B2"]),
            ] {
                assert_eq!(names(&bench.find(filter.clone()).await), expected, "{filter:?}");
            }
        }
    }

    async fn depths_give_the_count_the_bytes_and_the_oldest_of_each_state(bench) {
        for name in ["a", "bb", "ccc"] {
            bench.add(ordered(name, "k")).await;
            bench.pass(1);
        }
        let depth = |state, messages, bytes, oldest| Depth { queue: 1, state, messages, bytes, oldest };
        let expected = [depth(State::Ready, 1, 1, START), depth(State::Blocked, 2, 5, START + 1)];
        assert_eq!(bench.depths().await.unwrap(), expected);
        assert_eq!(bench.queues().await.unwrap(), [(1, message("").queue)]);
        bench.drain().await;
        assert_eq!(bench.depths().await.unwrap(), []);
    }

    async fn trouble_groups_the_stuck_by_error_and_names_what_holds_each_key(bench) {
        bench.add_all(vec![ordered("a", "k"), ordered("b", "j"), message("c"), ordered("behind", "k")]).await;
        let taken = bench.take().await;
        let first = bench.end(&taken[0], Then::Hold(State::Dead)).await;
        bench.end(&taken[1], Then::Hold(State::Dead)).await;
        let error = Some(("fault".into(), "no such article".into()));
        bench.settle(&taken[2], Settlement { error, ..settlement(Then::End(State::Dead)) }).await.unwrap();

        let Trouble { causes, holds, .. } = bench.trouble(1).await.unwrap();
        let causes: Vec<_> = causes.iter().map(|cause| (cause.messages, &*cause.example.name)).collect();
        assert_eq!((causes, holds), (vec![(2, "a"), (1, "c")], vec![Hold { head: first, waiting: 1 }]));
        assert_eq!(bench.held_keys().await.unwrap(), [vec![("orders".into(), 2)], vec![]]);
    }
}
