// One request's way through a service, for the tap and the history.

import { h, replace } from "./dom.js";
import { clock, duration, explain, several } from "./format.js";
import { message } from "./message.js";
import { code, empty, facts, faint, field, notice, options, state, textInput } from "./widgets.js";

/** @type {Record<string, string | undefined>} */
const POINTS = {
  arrival: "Into ",
  step: "After ",
  send: "Sent to ",
  receive: "Answered by ",
  reply: "Reply of ",
  failure: "Failed in ",
};

/**
 * Something that draws its content when it is first opened.
 * @param {string} kind @param {Child} summary @param {() => Promise<Child>} content
 */
function folded(kind, summary, content) {
  const inside = h("div", { class: "inside" });
  const ontoggle = async () => {
    if (!inside.hasChildNodes()) replace(inside, await content().catch((error) => notice("bad", explain(error))));
  };
  return h("details", { class: kind, ontoggle }, h("summary", {}, summary), inside);
}

/** @param {Stop} stop @param {number} index @param {Stop[]} all */
function stopView(stop, index, all) {
  const part = stop.part && faint(` part ${stop.part[0]} of ${stop.part[1]}`);
  const summary = [
    h("span", {}, faint(POINTS[stop.point]), stop.label, part, stop.unchanged && faint(" unchanged")),
    faint(`at ${duration(stop.ms / 1000)}`),
  ];
  const shown = stop.failure ?? all.slice(0, index + 1).findLast((own) => !own.unchanged)?.message;
  const view = folded(`stop ${stop.point}`, summary, async () =>
    shown ? message(shown) : empty("There is no message here."),
  );
  view.open = index === 0 || stop.failure !== null || index === all.length - 1;
  return view;
}

/** @param {Passage} passage @param {() => Promise<Passage>} whole with its stops */
export function passageView(passage, whole) {
  const name = [
    h("strong", {}, passage.operation ?? "unknown"),
    " ",
    faint(passage.service, passage.kind === "queued" && ", from its queue"),
  ];
  const summary = [
    h("time", { title: passage.at }, clock(passage.at)),
    h("span", {}, name),
    h("span", {}, passage.code && code(passage.code), " ", state(passage.outcome)),
    faint(duration(passage.ms / 1000)),
  ];
  return folded("passage", summary, async () => {
    const { id, caller, trace, stops, omitted } = await whole();
    const rest = omitted ? faint(`${several(omitted, "more stop")} left out`) : null;
    return [
      facts([
        ["Id", code(id)],
        ["Caller", caller],
        ["Trace", trace && code(trace)],
      ]),
      stops?.map(stopView),
      rest,
    ];
  });
}

/**
 * The fields that choose passages.
 * @param {Service[]} services @param {Visit["query"]} query
 */
export function passageFilter(services, query) {
  const service = h("select", {}, options([["", "All"], ...services.map(({ name }) => name)], query.service));
  const [operation, test] = [textInput("All", query.operation), textInput("//o:price > 1000")];
  return {
    fields: [field("Service", service), field("Operation", operation, "small"), field("XPath test", test, "grow")],
    query: () => ({ service: service.value, operation: operation.value.trim(), when: test.value.trim() }),
  };
}
