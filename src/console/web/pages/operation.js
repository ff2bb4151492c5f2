// One operation: its charts, why it fails, and its messages that are stuck.

import { get, getIfAny } from "../api.js";
import { charts, minutes, spanChooser } from "../chart.js";
import { number } from "../format.js";
import { aside, badge, card, code, heading, link, linkButton, live, table, when } from "../widgets.js";
import { storedTable } from "./stored.js";

/** @type {Record<Trouble["source"], [Tone, string]>} */
const SOURCES = {
  rejected: ["warn", "Caller's mistake"],
  failed: ["bad", "Fault of the bus"],
  reply: ["bad", "Back end's reply"],
  attempt: ["bad", "Queued attempt"],
};

/** @param {Trouble[]} all @param {string | undefined} service */
function causes(all, service) {
  return table(
    all,
    [
      ["Kind", ({ source }) => badge(...SOURCES[source])],
      [
        "Cause",
        (own) => [
          code(own.code),
          " ",
          own.cause,
          aside("Last met by ", link(own.example, "history", { service, id: own.example })),
        ],
        "wide",
      ],
      ["Times", (own) => number(own.count), "figure"],
      ["First", (own) => when(own.first), "figure"],
      ["Last", (own) => when(own.last), "figure"],
    ],
    { none: "Nothing has failed since the bus started." },
  );
}

/** @param {Visit} visit */
export function operation({ signal, query: { service, operation } }) {
  // The label for requests that the contract does not know is no filter for anything else.
  const own = { service, operation: operation === "unknown" ? null : operation };
  const figures = live(signal, async () => {
    /** @type {Activity} */
    const activity = await get("activity", { minutes: minutes(), service, operation });
    return [charts(activity), card("Causes of failure", causes(activity.operations[0]?.causes ?? [], service))];
  });
  const letters = live(signal, async () => {
    const selection = { ...own, state: "dead,expired,in-doubt" };
    /** @type {StoredPage | null} */
    const page = await getIfAny("queue/messages", { ...selection, limit: 10 });
    return page?.messages.length
      ? card("Dead letters and doubts", storedTable(page.messages), linkButton("See all", "stored", selection))
      : null;
  });
  const tools = [linkButton("Tap", "tap", own), linkButton("History", "history", own), linkButton("Send", "send", own)];
  return [
    heading(
      operation,
      ["An operation of ", link(service, "overview", { service })],
      tools,
      spanChooser(figures.refresh),
    ),
    figures.element,
    letters.element,
  ];
}
