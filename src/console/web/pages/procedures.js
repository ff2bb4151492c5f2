// Procedures with their instances, and one instance with what can be done to it.

import { call, get } from "../api.js";
import { h } from "../dom.js";
import { plan } from "../plan.js";
import {
  aside,
  ask,
  button,
  card,
  code,
  facts,
  field,
  heading,
  link,
  live,
  notice,
  pager,
  state,
  table,
  textInput,
  when,
} from "../widgets.js";

/**
 * @typedef {import("../plan.js").Drawing} Drawing
 * @typedef {{ name: string, states: Record<string, number>, drawing: Drawing | null }} Procedure
 * @typedef {{ instance: number, procedure: string, id: string, caller: string | null, state: string, at: string[],
 *   needs: string[], reason: string | null, started_at: string, deadline: string | null }} Listed
 * @typedef {{ task: string, ref: string, state: string, destination: string, attempts: number, cause: string | null,
 *   halted_by: string | null }} Task
 * @typedef {Listed & { tasks: Task[], events: { at: string, text: string, ref: string | null }[],
 *   marks: Record<string, string>, drawing: Drawing }} Instance
 */

const UNDER_WAY = ["running", "compensating", "in-doubt", "stopped"];
const STATES = [...UNDER_WAY, "completed", "compensated", "cancelled"];

/** @param {Procedure[]} all */
function counts(all) {
  /** @param {string} name @returns {[string, (own: Procedure) => Child, "figure"]} */
  const column = (name) => [
    name[0].toUpperCase() + name.slice(1),
    (own) => (own.states[name] ? link(own.states[name], "procedures", { procedure: own.name, state: name }) : 0),
    "figure",
  ];
  /** @param {Procedure} own */
  const title = (own) => [
    link(own.name, "procedures", { procedure: own.name }),
    !own.drawing && aside("no longer configured"),
  ];
  return table(all, [["Procedure", title], ...STATES.map(column)], {
    none: ["The configuration has no ", code("procedures"), "."],
    key: (own) => own.name,
  });
}

/** @param {Listed[]} instances */
const listing = (instances) =>
  table(
    instances,
    [
      [
        "Instance",
        (own) => [link(own.id, "instance", { number: own.instance }), aside(`@${own.instance} · ${own.procedure}`)],
        "wide",
      ],
      ["State", (own) => state(own.state)],
      ["Where", (own) => [own.at.join("; "), aside(own.reason)], "wide"],
      ["Started", (own) => when(own.started_at), "figure"],
    ],
    { none: "There is none.", key: (own) => String(own.instance) },
  );

/** @param {Visit} visit */
export function procedures({ query, signal }) {
  /** @type {number[]} */
  const cursors = [];
  const region = live(signal, async () => {
    const selection = { procedure: query.procedure, state: query.state, before: cursors.at(-1), limit: 50 };
    /** @type {[{ procedures: Procedure[] }, { instances: Listed[], before: number | null }]} */
    const [{ procedures: all }, page] = await Promise.all([get("procedures"), get("procedures/instances", selection)]);
    const chosen = all.length === 1 ? all[0] : all.find((own) => own.name === query.procedure);
    const which = query.state ? `that are ${query.state}` : "that have not ended";
    return [
      card("All procedures", counts(all)),
      all.length > 0 &&
        card(`Instances ${query.procedure ? `of ${query.procedure} ` : ""}${which}`, [
          listing(page.instances),
          pager(cursors, page.before, region.refresh),
        ]),
      chosen?.drawing && card(`The steps of ${chosen.name}`, plan(chosen.drawing, {})),
    ];
  });
  return [heading("Procedures", "Business processes across services, and where each instance is."), region.element];
}

/** @param {Instance} own @param {() => unknown} refresh */
function cancel(own, refresh) {
  const undo = h("input", { type: "checkbox", checked: true });
  const content = [
    h(
      "p",
      {},
      "No further task starts. One that is in flight or in doubt is waited for, and the initiator gets a fault.",
    ),
    h("label", {}, undo, " Undo the tasks that were done"),
  ];
  const save = () => call("POST", `procedures/instances/${own.instance}/cancel`, { undo: String(undo.checked) });
  return ask(`Cancel the instance @${own.instance}`, content, "Give it up", () => save().then(refresh));
}

/** @param {Instance} own @param {() => unknown} refresh */
function resume(own, refresh) {
  const inputs = own.needs.map((name) => ({ name, input: Object.assign(textInput(""), { required: true }) }));
  const skip = h("input", { type: "checkbox" });
  const content = inputs.length
    ? [
        h("p", {}, "A task was done, but left no reply. Look up at its back end what that would have said."),
        inputs.map(({ name, input }) => field(`$${name}`, input)),
      ]
    : [h("p", {}, "What has failed is sent again."), h("label", {}, skip, " Do not send it: it was done by hand")];
  const save = () => {
    const set = Object.fromEntries(inputs.map(({ name, input }) => [name, input.value]));
    const body = JSON.stringify({ set, skip: skip.checked });
    return call("POST", `procedures/instances/${own.instance}/resume`, {}, { body });
  };
  return ask(`Resume the instance @${own.instance}`, content, "Resume", () => save().then(refresh));
}

/** @param {Task[]} all */
const tasks = (all) =>
  table(
    all,
    [
      ["Task", (task) => [link(task.task, "letter", { ref: task.ref }), aside(task.destination)], "wide"],
      ["State", (task) => [state(task.state), aside(task.halted_by)]],
      ["Cause", (task) => task.cause, "wide"],
      ["Attempts", (task) => task.attempts, "figure"],
    ],
    { none: null, key: (task) => task.ref },
  );

/** @param {Visit} visit */
export function instance({ query, signal }) {
  const region = live(signal, async () => {
    /** @type {Instance} */
    const own = await get(`procedures/instances/${Number(query.number)}`);
    const about = facts([
      ["State", state(own.state)],
      ["Procedure", link(own.procedure, "procedures", { procedure: own.procedure })],
      ["Message", own.id],
      ["Caller", own.caller],
      ["Where", own.at.join("; ") || null],
      ["Reason", own.reason],
      ["Started", when(own.started_at)],
      ["Deadline", own.deadline && when(own.deadline)],
    ]);
    const events = table(
      own.events,
      [
        ["Event", (event) => event.text, "wide"],
        ["Message", (event) => event.ref && link(event.ref, "letter", { ref: event.ref })],
        ["Time", (event) => when(event.at), "figure"],
      ],
      { none: null },
    );
    return [
      own.state === "in-doubt" &&
        notice("warn", "Look the task up at its back end, then open it below and resolve it."),
      card(
        "Where it stands",
        about,
        (own.state === "stopped" || own.needs.length > 0) &&
          button("Resume", () => resume(own, region.refresh), "primary"),
        UNDER_WAY.includes(own.state) && button("Cancel the instance", () => cancel(own, region.refresh), "danger"),
      ),
      own.tasks.length > 0 && card("Tasks under way", tasks(own.tasks)),
      card("The plan that it began with", plan(own.drawing, own.marks)),
      card("What has happened", events),
    ];
  });
  return [heading(`Instance @${Number(query.number)}`, link("All procedures", "procedures")), region.element];
}
