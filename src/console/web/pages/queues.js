// The queues, what is stuck in them, and what holds each key.

import { call, getIfAny } from "../api.js";
import { h } from "../dom.js";
import { number, several } from "../format.js";
import {
  aside,
  ask,
  badge,
  button,
  card,
  code,
  empty,
  faint,
  heading,
  link,
  linkButton,
  live,
  state,
  table,
  when,
} from "../widgets.js";

const MOST_ROWS = 200;

/** @type {Record<string, string | undefined>} */
export const HALTS = {
  paused: "An operator has paused it",
  breaker: "Its destination is down, and is being probed",
  schedule: "It is outside its schedule",
  "no-node": "No node has its service's label",
  "unknown-destination": "The configuration no longer has its destination",
  "unknown-service": "The configuration no longer has its service",
};

/**
 * The filter for a cause's messages. No filter picks out the faults that are left over from the named kinds, or what
 * has met no error, so those go with their count.
 * @param {Stuck} stuck
 */
export function selectionOf({ service, destination, state, error, reason, messages }) {
  const isExact = reason || (error && !error.endsWith("-fault"));
  return { service, destination, state, error, like: reason, most: isExact ? null : messages };
}

/** @template T @param {T[]} all */
const rest = (all) => Math.max(0, all.length - MOST_ROWS);

/** @param {Stuck[]} causes */
function stuckView(causes) {
  return card(
    "Stuck messages, by cause",
    table(
      causes.slice(0, MOST_ROWS),
      [
        ["State", (own) => state(own.state)],
        ["Messages", (own) => number(own.messages), "figure"],
        ["Queue", (own) => [own.service, aside(own.destination)]],
        [
          "Cause",
          (own) => [own.reason && h("div", {}, `“${own.reason}”`), aside(own.error && code(own.error), " ", own.cause)],
          "wide",
        ],
        ["Oldest", (own) => when(own.oldest), "figure"],
        [
          "Actions",
          (own) => [
            linkButton("Example", "letter", { ref: own.example }),
            linkButton("See all", "stored", selectionOf(own)),
          ],
          "actions",
        ],
      ],
      { none: "Nothing is stuck.", key: (own) => own.example, more: rest(causes) },
    ),
  );
}

/** @param {Summary} summary @param {() => unknown} refresh */
function queuesView({ queues, pauses }, refresh) {
  /** @param {"pause" | "resume"} verb @param {Pause} which */
  const steer = (verb, { service, destination }) =>
    call("POST", `queue/${verb}`, { service, destination }).then(refresh);
  /** @param {Queue} queue */
  const pause = (queue) =>
    ask(
      "Pause this queue?",
      h(
        "p",
        {},
        `Nothing of ${queue.service} goes to ${queue.destination} until it is resumed, even after a restart. Requests are still accepted.`,
      ),
      "Pause",
      () => steer("pause", queue),
    );
  /** @param {string} name @returns {(queue: Queue) => Child} */
  const count =
    (name) =>
    ({ service, destination, messages }) => {
      return messages[name]
        ? link(number(messages[name]), "stored", { service, destination, state: name })
        : faint("0");
    };
  return [
    pauses.length > 0 &&
      card(
        "Paused",
        table(
          pauses,
          [
            ["Service", (own) => own.service ?? "All"],
            ["Destination", (own) => own.destination ?? "All", "wide"],
            ["Actions", (own) => button("Resume", () => steer("resume", own), "primary"), "actions"],
          ],
          { none: null, key: (own) => JSON.stringify(own) },
        ),
      ),
    card(
      "Queues",
      table(
        queues.slice(0, MOST_ROWS),
        [
          [
            "Queue",
            (own) => [
              own.service,
              " ",
              own.halted && badge("warn", own.halted),
              aside(own.destination),
              own.halted && aside(HALTS[own.halted]),
            ],
            "wide",
          ],
          ["Pending", count("pending"), "figure"],
          ["Sending", count("sending"), "figure"],
          ["Dead", count("dead"), "figure"],
          ["Expired", count("expired"), "figure"],
          ["In doubt", count("in-doubt"), "figure"],
          ["Oldest", (own) => when(own.oldest), "figure"],
          ["Actions", (own) => own.halted !== "paused" && button("Pause", () => pause(own)), "actions"],
        ],
        { none: "Every queue is empty.", key: (own) => `${own.service} ${own.destination}`, more: rest(queues) },
      ),
    ),
  ];
}

/** @param {Summary} summary @param {() => unknown} refresh */
function keysView({ keys, held_keys }, refresh) {
  /** @param {HeldKey} held */
  const skip = ({ service, key, awaited }) => {
    const warning = h(
      "p",
      {},
      `The later messages of ${key} are delivered, and number ${awaited} is refused if it still comes.`,
    );
    return ask("Give up on this number?", warning, "Skip it", () =>
      call("POST", "queue/skip", { service, key }).then(refresh),
    );
  };
  return (
    keys.length > 0 &&
    card(
      "Keys that are held",
      table(
        keys.slice(0, MOST_ROWS),
        [
          ["Key", (own) => [code(own.key), aside(own.service)]],
          [
            "Held by",
            ({ message, awaited }) =>
              message
                ? [link(message.ref, "letter", { ref: message.ref }), " ", state(message.state)]
                : `The missing number ${awaited}`,
            "wide",
          ],
          ["Waiting", (own) => several(own.waiting, "message"), "figure"],
          ["Since", (own) => when(own.since), "figure"],
          ["Actions", (own) => !own.message && button("Skip", () => skip(own)), "actions"],
        ],
        { none: null, key: (own) => `${own.service} ${own.key}`, more: Math.max(0, held_keys - MOST_ROWS) },
      ),
    )
  );
}

/** @param {Visit} visit */
export function queues({ signal }) {
  const region = live(signal, async () => {
    /** @type {Summary | null} */
    const summary = await getIfAny("queue/summary");
    if (!summary)
      return card(
        "Queues",
        empty("This bus stores no messages. A service with ", code("reliability: {queue: {}}"), " has a queue."),
      );
    return [stuckView(summary.causes), queuesView(summary, region.refresh), keysView(summary, region.refresh)];
  });
  return [
    heading("Queues", "Stored messages that have not been delivered yet.", linkButton("Find a message", "stored")),
    region.element,
  ];
}
