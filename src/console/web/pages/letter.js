// One stored message: what it met, and correcting, retrying, resolving and dropping it.

import { call, get } from "../api.js";
import { h, patch } from "../dom.js";
import { head, message } from "../message.js";
import {
  address,
  aside,
  ask,
  button,
  card,
  code,
  empty,
  facts,
  heading,
  link,
  live,
  notice,
  row,
  state,
  table,
  toast,
  when,
} from "../widgets.js";

/** The states in which an operator can act on a message. */
const OPEN = ["dead", "expired", "in-doubt", "pending"];

/** @param {string | undefined} ref @param {boolean} contents @returns {Promise<Letter>} */
async function load(ref, contents) {
  const [found] = ref ? (await get("queue/messages", { id: ref, contents })).messages : [];
  if (!found) throw new Error("The store does not have this message, or has it no longer.");
  return found;
}

/** @param {Letter} own */
function account(own) {
  const operation = own.counted_as ?? own.operation;
  return facts([
    ["State", [state(own.state), " ", when(own.changed_at)]],
    [
      "Operation",
      [link(own.operation || operation, "operation", { service: own.service, operation }), ` of ${own.service}`],
    ],
    ["Destination", own.destination],
    ["Accepted", when(own.accepted_at)],
    ["Attempts", own.attempts],
    ["Caller", own.caller],
    ["Key", own.key && code(own.key)],
    ["Waits for", own.waits_for],
    ["Replaces", own.replaces && link(own.replaces, "letter", { ref: own.replaces })],
  ]);
}

/** @param {Letter} own */
function outcome({ reply, failed_attempts }) {
  return [
    reply && card("Last reply", h("div", { class: "padded" }, message(reply))),
    failed_attempts.length > 0 &&
      card(
        "Failed attempts",
        table(
          failed_attempts.slice(-20),
          [
            ["Attempt", (attempt) => attempt.number],
            ["Cause", (attempt) => [code(attempt.error), aside(attempt.cause)], "wide"],
            ["When", (attempt) => when(attempt.at), "figure"],
          ],
          { none: null },
        ),
      ),
  ];
}

/**
 * A correction is a new message in the place of the old.
 * @param {Letter} old @param {number} until as the store stood before it
 */
async function followCorrection(old, until) {
  /** @type {StoredPage} */
  const { messages } = await get("queue/messages", { id: old.id, after: until - 1 });
  const next = messages.find((own) => own.replaces === old.ref);
  if (next) location.replace(address("letter", { ref: next.ref }));
}

/** @param {Letter} own @param {HTMLTextAreaElement} editor @param {string} original @param {() => unknown} refresh */
function actions(own, editor, original, refresh) {
  /** @param {string} verb @param {Query} query @param {string} [body] */
  const act = async (verb, query, body) => {
    // With the state that was shown, nothing is done to a message that has moved on since.
    /** @type {StoredPage} */
    const { messages, until } = await call(
      "POST",
      `queue/${verb}`,
      { id: own.ref, state: own.state, ...query },
      { body },
    );
    if (!messages.length) toast("warn", `Nothing was done: the message is no longer ${own.state}.`);
    await (body && messages.length ? followCorrection(own, until) : refresh());
  };
  const retry = () => act("retry", {}, editor.value === original ? undefined : editor.value);
  /**
   * @param {string} text @param {string} warning @param {() => unknown} work @param {"primary" | "danger" | ""} kind
   */
  const careful = (text, warning, work, kind) =>
    button(text, () => ask(`${text}?`, h("p", {}, warning), text, work), kind);
  const drop = careful(
    "Drop",
    `${own.id} is never delivered, and its body is erased. This cannot be undone.`,
    () => act("drop", {}),
    "danger",
  );
  if (own.state !== "in-doubt") return [drop, button("Retry", retry, "primary")];
  const resend = () => (editor.value === original ? act("resolve", { as: "not-delivered" }) : retry());
  return [
    drop,
    careful(
      "Mark as delivered",
      "The back end's records show it, so it is not sent again.",
      () => act("resolve", { as: "delivered" }),
      "",
    ),
    careful(
      "Mark as not delivered",
      "It is sent again. If the back end has it after all, it is carried out twice.",
      resend,
      "primary",
    ),
  ];
}

/** @param {Visit} visit */
export async function letter({ signal, query }) {
  let own = await load(query.ref, true);
  const { request } = own;
  const editor = h(
    "textarea",
    { "aria-label": "The request's envelope", spellcheck: "false", rows: 16 },
    request?.body,
  );
  // As the editor has it, which is without carriage returns.
  const original = editor.value;
  const advice = aside(
    "Edit it to retry a correction. The request steps do not run again, and a mask that you leave gets its value back.",
  );
  const content = h("div", {}, request && h("div", { class: "padded message" }, head(request), editor, advice));
  const [buttons, sides] = [row(), h("div", { class: "stack" })];
  const region = live(signal, async () => {
    const now = await load(own.ref, false);
    if (now.changed_at !== own.changed_at || now.state !== own.state) own = await load(own.ref, true);
    const isOpen = OPEN.includes(own.state);
    editor.readOnly = advice.hidden = !isOpen || !original;
    if (!own.request) patch(content, empty("Its body has been erased."));
    patch(
      buttons,
      isOpen && h("div", { class: "row", "data-key": own.state }, actions(own, editor, original, region.refresh)),
    );
    patch(sides, outcome(own));
    return [
      own.state === "delivered" &&
        notice("good", h("strong", {}, "Delivered. "), "Nothing is left to do for this message."),
      own.state === "in-doubt" &&
        notice("warn", "The back end may or may not have processed this message. Look it up in its records."),
      h("div", { class: "card padded" }, account(own)),
    ];
  });
  return [
    heading(`Message ${own.ref}`, [code(own.id), " in the ", link("queues", "queues")]),
    region.element,
    h("div", { class: "halves" }, card("Request", content, buttons), sides),
  ];
}
