use wsmb_store::*;

use crate::bench::*;
use crate::invariants::inspect;

const HIDDEN: i64 = 1000;

fn receiving(most: usize) -> Pick {
    Pick { among: None, most, bytes: 1 << 20, hide_for: Some(HIDDEN), most_takings: None }
}

async fn pick(bench: &Bench, pick: Pick) -> Taking {
    bench.pick(message("").queue, pick).await.unwrap()
}

async fn acknowledge(bench: &Bench, service: &str, taken: &Taken) -> bool {
    bench.acknowledge(service.into(), vec![(taken.entry.id, taken.receipt.unwrap())]).await.unwrap()[0]
}

fn bodies(taking: &Taking) -> Vec<&str> {
    taking.taken.iter().map(|taken| str::from_utf8(&taken.body).unwrap()).collect()
}

/// Copies that share a body.
fn copies_for(destinations: &[&str]) -> Vec<NewMessage> {
    let original = message("shared");
    destinations.iter().map(|destination| to(destination, original.clone())).collect()
}

async fn stored_bodies(bench: &Bench) -> i64 {
    inspect(bench, |inspector| inspector.count("SELECT 1 FROM bodies")).await
}

on_both! {
    async fn a_taken_message_is_hidden_for_its_time_and_then_has_its_old_place(bench) {
        bench.add_all(vec![message("a"), message("b"), NewMessage { priority: 1, ..message("first") }]).await;
        assert_eq!(bodies(&pick(bench, receiving(2)).await), ["first", "a"]);
        bench.pass(HIDDEN - 1);
        let reading = pick(bench, Pick { hide_for: None, ..receiving(9) }).await;
        assert_eq!((bodies(&reading), reading.taken[0].receipt), (vec!["b"], None));
        assert_eq!(reading.next_due, Some(START + HIDDEN));
        bench.pass(1);
        assert_eq!(bodies(&pick(bench, receiving(9)).await), ["first", "a", "b"]);
    }

    async fn only_the_last_receipt_acknowledges_and_only_at_its_service(bench) {
        let entry = bench.add(message("a")).await;
        let first = pick(bench, receiving(1)).await.taken.remove(0);
        bench.pass(HIDDEN);
        let last = pick(bench, receiving(1)).await.taken.remove(0);
        assert!(!acknowledge(bench, "orders", &first).await && !acknowledge(bench, "other", &last).await);
        assert_eq!(bench.current(&entry).await.state, State::Delayed);
        // It is late, but nobody else has had the message.
        bench.pass(2 * HIDDEN);
        assert!(acknowledge(bench, "orders", &last).await && acknowledge(bench, "orders", &last).await);
        assert_eq!(bench.current(&entry).await.state, State::Delivered);
    }

    async fn a_choice_takes_what_is_to_be_had_and_tells_what_became_of_the_rest(bench) {
        let all = vec![message("hidden"), expiring(0, message("late")), to("crm", message("foreign")), message("a"), message("b")];
        let ids: Vec<_> = bench.add_all(all).await.iter().map(|entry| entry.id).collect();
        pick(bench, receiving(1)).await;
        let taking = pick(bench, Pick { among: Some(ids.clone()), ..receiving(1) }).await;
        assert_eq!(bodies(&taking), ["a"]);
        assert_eq!(taking.passed, [(ids[0], Some(START + HIDDEN)), (ids[1], None), (ids[2], None)]);
    }

    async fn a_message_dies_after_its_takings_and_a_retry_is_good_for_one_more(bench) {
        let (entry, once) = (bench.add(message("a")).await, Pick { most_takings: Some(1), ..receiving(1) });
        for retries in 0..2 {
            assert_eq!(bench.pending(message("").queue, 0).await.unwrap().retries, retries);
            assert_eq!(bodies(&pick(bench, once.clone()).await), ["a"]);
            bench.pass(HIDDEN);
            assert_eq!(bodies(&pick(bench, once.clone()).await), [""; 0]);
            let dead = bench.current(&entry).await;
            assert_eq!(dead.state, State::Dead);
            bench.retry(vec![dead]).await.unwrap();
        }
    }

    async fn pages_give_each_pending_message_once_taken_or_not(bench) {
        let added = bench.add_all((0..600).map(|number| message(&number.to_string())).collect::<Vec<_>>()).await;
        bench.add(to("crm", NewMessage { priority: 9, ..message("foreign") })).await;
        pick(bench, Pick { among: Some(added.iter().step_by(2).map(|entry| entry.id).collect()), ..receiving(600) }).await;
        let (mut seen, mut page) = (Vec::new(), Pending::default());
        while !page.is_last {
            page = bench.pending(message("").queue, page.messages.last().map_or(0, |last| last.id)).await.unwrap();
            seen.extend(page.messages.iter().map(|waiting| String::from_utf8(waiting.body.to_vec()).unwrap()));
        }
        assert_eq!((seen.iter().map(String::as_str).collect::<Vec<_>>(), page.top_priority), (names(&added), 0));
    }

    async fn copies_share_one_body_which_goes_with_the_last_of_them(bench) {
        let added = bench.add_all(copies_for(&["erp", "crm", "web"])).await;
        assert_eq!(stored_bodies(bench).await, 1);
        let taken = pick(bench, receiving(1)).await;
        assert_eq!(bodies(&taken), ["shared"]);
        acknowledge(bench, "orders", &taken.taken[0]).await;
        bench.replace(None, vec![(added[1].clone(), to("crm", message("mended")))]).await.unwrap();
        let body = async |entry: &Entry| bench.details(entry.id).await.unwrap().body;
        assert_eq!([body(&added[0]).await, body(&added[2]).await], [None, Some("shared".into())]);
        assert_eq!(bench.claim(added[1].queue, 1, fence()).await.unwrap().0[0].body, "mended");
        crate::invariants::check(bench).await;
    }

    async fn the_last_copy_takes_the_body_with_it_and_purging_counts_copies(bench) {
        for _ in 0..3 {
            bench.add_all(copies_for(&["erp", "crm", "web"])).await;
        }
        assert_eq!((bench.drain().await.len(), stored_bodies(bench).await), (9, 0));
        bench.pass(RETENTION);
        assert_eq!([bench.purge(4).await.unwrap(), bench.purge(4).await.unwrap()], [6, 3]);
    }

    async fn a_mark_is_known_until_it_is_forgotten_after_its_time(bench) {
        let mark = |byte, after| bench.mark(Mark { hash: [byte; 16], until: START + after });
        let is_new = tokio::try_join!(mark(1, 10), mark(1, 10), mark(2, 20)).unwrap();
        assert!(is_new.0 != is_new.1 && is_new.2);
        bench.pass(10);
        assert_eq!(bench.forget_marks(9).await.unwrap(), 1);
        assert_eq!(tokio::try_join!(mark(1, 30), mark(2, 30)).unwrap(), (true, false));
    }

    async fn a_store_of_version_1_is_migrated_with_its_messages(bench) {
        bench.add_all(vec![ordered("a", "k"), ordered("b", "k"), to("crm", message("c"))]).await;
        bench.close();
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src/migrations");
        let later = (2..).map_while(|version| std::fs::read_to_string(folder.join(format!("{version}.sql"))).ok());
        let undo = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
            ["CREATE", "TABLE", table, ..] => format!("DROP TABLE {table};"),
            ["ALTER", "TABLE", table, "ADD", "COLUMN", column, ..] => format!("ALTER TABLE {table} DROP COLUMN {column};"),
            _ => String::new(),
        };
        let later: Vec<_> = later.collect();
        let back = later.iter().flat_map(|script| script.lines()).rev().map(undo).collect::<String>();
        inspect(bench, move |inspector| inspector.run(&format!("{back} UPDATE wsmb SET version = 1"))).await;
        let (migrated, newest) = (bench.another_node(), format!("SELECT 1 FROM wsmb WHERE version = {}", later.len() + 1));
        assert_eq!(inspect(bench, move |inspector| inspector.count(&newest)).await, 1);
        let taken = pick(&migrated, receiving(1)).await;
        assert!(bodies(&taken) == ["a"] && acknowledge(&migrated, "orders", &taken.taken[0]).await);
        assert_eq!(migrated.drain().await, ["b", "c"]);
        assert!(migrated.subscribe("topic:t".into(), String::new(), START + 1, 1).await.unwrap().is_some());
    }
}
