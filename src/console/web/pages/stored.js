// A selection of stored messages, and what can be done to all of them.

import { call, get } from "../api.js";
import { h } from "../dom.js";
import { several } from "../format.js";
import {
  address,
  aside,
  ask,
  button,
  card,
  code,
  field,
  form,
  heading,
  link,
  live,
  options,
  pager,
  state,
  submit,
  table,
  textInput,
  toast,
  when,
} from "../widgets.js";

const FILTERS = {
  id: "Id",
  service: "Service",
  operation: "Operation",
  destination: "Destination",
  error: "Error",
  reason: "Fault's reason",
  like: "Kind of fault",
};
const STATES = ["dead", "expired", "in-doubt", "pending", "sending", "delivered", "dropped"];

/** @param {Stored[]} messages */
export function storedTable(messages) {
  return table(
    messages,
    [
      [
        "Message",
        (own) => [link(own.id, "letter", { ref: own.ref }), aside(`${own.ref} · ${own.service} ${own.operation}`)],
        "wide",
      ],
      ["State", (own) => state(own.state)],
      [
        "Cause",
        (own) => [own.error && code(own.error), aside(own.cause ?? (own.waits_for && `Waits for ${own.waits_for}`))],
        "wide",
      ],
      ["Attempts", (own) => own.attempts, "figure"],
      ["Accepted", (own) => when(own.accepted_at), "figure"],
    ],
    { none: "No stored message matches.", key: (own) => own.ref },
  );
}

/**
 * Calls for page after page, and gives how many there were, and the last message that counted.
 * @param {string} verb @param {Query} selection
 */
async function forAll(verb, selection) {
  let [count, cursor] = [0, {}];
  for (;;) {
    /** @type {StoredPage} */
    const { messages, after, until } = await call("POST", `queue/${verb}`, { ...selection, ...cursor });
    [count, cursor] = [count + messages.length, { after, until }];
    if (after === null) return { count, until };
  }
}

/** @param {"retry" | "drop"} verb @param {Query} filter @param {number} most how many were meant */
async function inBulk(verb, filter, most) {
  // A doubt may have been processed, and a pending message has not failed for good: each needs a look of its own.
  const states = String(filter.state || "dead,expired")
    .split(",")
    .filter((name) => name === "dead" || name === "expired");
  const selection = { ...filter, state: states.join(",") };
  const { count, until } = states.length ? await forAll(verb, { ...selection, dry_run: true }) : { count: 0, until: 0 };
  if (!count) return toast("info", "No dead or expired message matches. Others are mended one by one.");
  if (count > most) {
    const excess = `This filter takes ${several(count, "message")}, and the row that you chose had ${most}.`;
    return toast("warn", `${excess} Mend the other kinds of fault first, or narrow the filter.`);
  }
  const [title, effect, done] =
    verb === "retry"
      ? ["Retry", "They are queued again, as they are.", "Queued again"]
      : ["Drop", "They are never delivered, and their bodies are erased. This cannot be undone.", "Dropped"];
  await ask(`${title} ${several(count, "message")}?`, h("p", {}, effect), title, async () => {
    toast("good", `${done}: ${several((await forAll(verb, { ...selection, until })).count, "message")}.`);
  });
}

/** @param {Visit} visit */
export function stored({ signal, query }) {
  const chosen = query.state ?? "";
  const states = h(
    "select",
    {},
    options([["", "Unresolved"], ...new Set([...STATES, chosen].filter(Boolean))], chosen),
  );
  const inputs = Object.entries(FILTERS).map(([name, label]) => ({
    name,
    label,
    input: textInput("Any", query[name]),
  }));
  const filter = { state: chosen, ...Object.fromEntries(inputs.map(({ name }) => [name, query[name]])) };
  const apply = () => {
    location.hash = address("stored", {
      state: states.value,
      ...Object.fromEntries(inputs.map(({ name, input }) => [name, input.value.trim()])),
    });
  };
  /** @type {number[]} */
  const cursors = [];
  const list = live(signal, async () => {
    /** @type {StoredPage} */
    const page = await get("queue/messages", { ...filter, limit: 50, after: cursors.at(-1) });
    return h("div", {}, storedTable(page.messages), pager(cursors, page.after, list.refresh));
  });
  const most = Number(query.most ?? Infinity);
  const actions = [
    button("Retry all", () => inBulk("retry", filter, most).then(list.refresh)),
    button("Drop all", () => inBulk("drop", filter, most).then(list.refresh), "danger"),
  ];
  return [
    heading("Stored messages", ["In the ", link("queues", "queues"), ", the oldest first."]),
    form(
      apply,
      field("State", states),
      inputs.map(({ label, input }) => field(label, input, "small")),
      submit("Filter"),
    ),
    card("Messages", list.element, actions),
  ];
}
