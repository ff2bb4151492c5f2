// All that needs an operator, each with its cause and the way to its remedy.

import { get, getIfAny } from "../api.js";
import { minutes } from "../chart.js";
import { h } from "../dom.js";
import { explain, failures, percent, requests, several } from "../format.js";
import { aside, badge, card, code, faint, link, linkButton, notice, when } from "../widgets.js";
import { HALTS, selectionOf } from "./queues.js";

/** Of each kind of trouble, so many are named. */
const MOST = 4;

/** @param {Tone} tone @param {string} kind @param {Child} what @param {Child} why @param {Child} remedy */
function item(tone, kind, what, why, remedy) {
  const rank = ["bad", "warn", "plain"].indexOf(tone);
  return { rank, view: () => h("li", {}, badge(tone, kind), h("div", {}, h("div", {}, what), aside(why)), remedy) };
}

/** @param {Child} text */
const strong = (text) => h("strong", {}, text);

/** @param {Activity} activity */
function failing({ operations, began, seconds }) {
  return operations
    .filter(({ figures }) => failures(figures) + figures.rejected > 0)
    .map(({ service, operation, figures, causes: [last] }) => {
      const [failed, all] = [failures(figures), requests(figures)];
      const share = all
        ? `${percent((failed || figures.rejected) / all)} of ${several(all, "request")}`
        : several(failed, "attempt");
      const what = [
        strong(link(operation, "operation", { service, operation })),
        ` of ${service}: ${share}`,
        last && faint(", the last ", when(last.last)),
      ];
      const isOver = !last || began + seconds * 1000 - last.last > 60_000;
      const [now, earlier] = failed ? ["Failing", "Failed"] : ["Rejecting", "Rejected"];
      const remedy = linkButton("Inspect", "operation", { service, operation });
      return item(
        isOver ? "plain" : failed ? "bad" : "warn",
        isOver ? earlier : now,
        what,
        last && [code(last.code), " ", last.cause],
        remedy,
      );
    });
}

/** @param {Summary | null} summary */
function stuck(summary) {
  return (summary?.causes ?? []).map((own) => {
    const what = [
      strong(several(own.messages, `${own.state} message`)),
      ` of ${own.service}`,
      faint(", the first ", when(own.oldest)),
    ];
    return item(
      own.state === "pending" ? "warn" : "bad",
      "Stuck",
      what,
      own.reason ? `“${own.reason}”` : own.cause,
      linkButton("Mend", "stored", selectionOf(own)),
    );
  });
}

/** @param {Summary | null} summary */
function halted(summary) {
  const queues = (summary?.queues ?? []).filter(
    ({ halted, messages }) => halted && halted !== "schedule" && messages.pending,
  );
  const gaps = (summary?.keys ?? []).filter((key) => !key.message);
  const remedy = () => linkButton("Queues", "queues");
  return [
    ...queues.map((queue) =>
      item(
        "warn",
        "Halted",
        [strong(several(queue.messages.pending, "message")), ` of ${queue.service} to ${queue.destination}`],
        HALTS[queue.halted ?? ""],
        remedy(),
      ),
    ),
    ...gaps.map((gap) =>
      item(
        "warn",
        "Gap",
        [strong(several(gap.waiting, "message")), ` of ${gap.service}`],
        `Number ${gap.awaited} of their key has not come`,
        remedy(),
      ),
    ),
  ];
}

/** @param {Healths} healths */
function down({ nodes }) {
  return Object.entries(nodes).flatMap(([id, own]) => {
    const what = strong(id.replace("destination:", ""));
    if (own?.unhealthy || own?.breaker_open) {
      return item(
        "bad",
        "Down",
        what,
        own.unhealthy ? "It fails its health check" : "Its breaker is open",
        linkButton("Map", "map"),
      );
    }
    return own?.waiting
      ? item("warn", "Busy", what, `It has ${several(own.waiting, "caller")} in line`, linkButton("Map", "map"))
      : [];
  });
}

/** @param {Trigger[]} triggers */
function firing(triggers) {
  return triggers
    .filter(({ state }) => state === "firing")
    .map((own) => {
      const why = `Its measure, ${own.measure}, is ${own.value} against a threshold of ${own.threshold}`;
      return item(
        "warn",
        "Firing",
        ["The trigger ", strong(own.name), ` of ${own.service}`],
        why,
        linkButton("Triggers", "triggers"),
      );
    });
}

/** @param {{ name: string, states: Record<string, number> }[]} procedures */
function stopped(procedures) {
  return procedures
    .filter(({ states }) => states.stopped > 0)
    .map(({ name, states }) =>
      item(
        "bad",
        "Stopped",
        [strong(several(states.stopped, "instance")), ` of the procedure ${name}`],
        "A task or an undo has failed, or data is missing",
        linkButton("Instances", "procedures", { procedure: name, state: "stopped" }),
      ),
    );
}

/** @param {Reload} last */
function unapplied(last) {
  const remedy = () => linkButton("Details", "reload");
  return [
    ...(last.ok
      ? []
      : [item("bad", "Refused", [strong("The last reload"), " changed nothing"], last.errors[0], remedy())]),
    ...last.drifted.map((own) => item("warn", "Drifted", strong(own.contract), own.change, remedy())),
    ...last.needs_restart.map((key) =>
      item("warn", "Restart", ["The key ", strong(key), " has changed"], "Only a restart applies it", remedy()),
    ),
  ];
}

/** @param {import("./nodes.js").Cluster} cluster */
const silent = ({ nodes }) =>
  nodes
    .filter((node) => node.state === "silent")
    .map(({ name, seen }) =>
      item("warn", "Silent", ["The node ", strong(name)], ["Last heard ", when(seen)], linkButton("Nodes", "nodes")),
    );

export async function attention() {
  const span = { minutes: minutes() };
  // A store that is down is a finding, and must not hide the others.
  const summary = getIfAny("queue/summary").then(
    (own) => [stuck(own), halted(own)],
    (error) => [[item("bad", "Store", strong("Stored messages cannot be read"), explain(error), null)]],
  );
  const kinds = await Promise.all([
    get("activity", { ...span, limit: 1000 }).then((own) => [failing(own)]),
    summary,
    get("activity/nodes", span).then((own) => [down(own)]),
    get("triggers").then((own) => [firing(own)]),
    get("nodes").then((own) => [silent(own)]),
    get("procedures").then(
      (own) => [stopped(own.procedures)],
      () => [],
    ),
    get("reload").then((own) => [unapplied(own)]),
  ]);
  /** @param {ReturnType<typeof item>[]} all */
  const worstFirst = (all) => all.sort((one, other) => one.rank - other.rank);
  const items = worstFirst(kinds.flat().flatMap((all) => worstFirst(all).slice(0, MOST))).map((own) => own.view());
  const rest = kinds.flat(2).length - items.length;
  if (!items.length) return notice("good", strong("All is well. "), "Nothing is failing, stuck or firing.");
  return card("Needs attention", [
    h("ul", { class: "attention" }, items),
    rest > 0 && h("p", { class: "more" }, `And ${rest} more of these kinds.`),
  ]);
}
