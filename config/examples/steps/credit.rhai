// Ten or more of an article cost 5% less. Numbers are exact decimals.
let total = 0;
for line in nodes("//o:line") {
    let price = line.number("o:price");
    if line.number("o:quantity") >= 10 {
        price = (price * 0.95).round_half_up(2);
        line.set_text("o:price", price);
    }
    total += price * line.number("o:quantity");
}

// Each caller may order for 5000 before it has to pause for the length of its lease.
state.spent = (state.spent ?? 0) + total;
if state.spent > 5000 {
    reject(`the order of ${total} is over your credit`);
}
if total > 1000 {
    route("review");
}
