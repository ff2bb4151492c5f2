// The nodes that share the store, and what the other pages mean when there are several.

import { get } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { aside, badge, card, code, faint, heading, link, live, notice, row, table, when } from "../widgets.js";

/**
 * @typedef {object} Member
 * @property {string} id
 * @property {string} name
 * @property {string[]} labels
 * @property {string} version
 * @property {string} admin
 * @property {"alive" | "silent"} state
 * @property {boolean} own
 * @property {string} since
 * @property {string} seen
 * @property {number | null} sending
 */
/** @typedef {{ shared: boolean, stale: string | null, nodes: Member[] }} Cluster */

/** @type {Partial<Record<import("../shell.js").Section, string>>} */
const SCOPES = {
  overview: "Rates, failures, latency and causes are only this node's. Stored messages are those of all nodes.",
  map: "The figures and the health of destinations are only this node's.",
  queues:
    "Stored messages and pauses are those of all nodes. Whether a destination is failing is as this node finds it.",
  procedures: "These are the instances of all nodes.",
  validation: "These are only the messages that this node has checked.",
  triggers: "Each measure, and whether it fires, is only this node's. An override holds for all nodes.",
  registry: "Offers and members are those of all nodes. Their health, latency and counts are only this node's.",
  tap: "The tap sees only the messages that pass this node.",
  history: "The history holds the messages of all nodes.",
  send: "The request enters at this node.",
  reload: "Each node has its own configuration, and this reloads only this node's.",
};

/**
 * Says whose figures a page shows, unless there is only one node.
 * @param {import("../shell.js").Section} section
 */
export async function scope(section) {
  if (!SCOPES[section]) return null;
  /** @type {Cluster} */
  const { nodes } = await get("nodes");
  if (nodes.length < 2) return null;
  const name = h("strong", {}, nodes.find((node) => node.own)?.name);
  return notice("info", "This is ", name, ", one of ", link(`${nodes.length} nodes`, "nodes"), ". ", SCOPES[section]);
}

/** @param {Member[]} nodes */
const list = (nodes) =>
  table(
    nodes,
    [
      ["Node", (node) => [h("strong", {}, node.name), node.own && aside("this one")]],
      [
        "State",
        ({ state, seen }) =>
          state === "alive" ? badge("good", state) : [badge("bad", state), aside("last heard ", when(seen))],
      ],
      ["Labels", ({ labels }) => (labels.length ? row(labels.map((label) => badge("plain", label))) : faint("none"))],
      ["Sending", ({ sending }) => (sending === null ? faint("–") : number(sending)), "figure"],
      ["Joined", ({ since }) => when(since)],
      ["Version", ({ version }) => version],
      ["Admin port", ({ admin }) => admin && code(admin)],
    ],
    { none: "This bus has no store.", key: (node) => node.id },
  );

/** @param {Visit} visit */
export function nodes({ signal }) {
  const region = live(signal, async () => {
    /** @type {Cluster} */
    const { shared, stale, nodes } = await get("nodes");
    const alone = ["Nodes form a cluster by having the same ", code("postgres://"), " URL as their ", code("store")];
    return [
      stale !== null && notice("bad", `These are the nodes as they were last seen: ${stale}.`),
      !shared && notice("info", "This bus is on its own. ", alone, "."),
      card("All nodes", list(nodes)),
    ];
  });
  return [heading("Nodes", "The others take over the work of one that stays silent."), region.element];
}
