// Reads the whole message, keeps some state, and routes by the first order.
state.shares = (state.shares ?? 0) + sum("//order/volume");
if text("//order[1]/symbol") == "IBM" {
    route("matched");
}
