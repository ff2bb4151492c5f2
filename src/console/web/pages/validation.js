// What `validate` steps have found, for going from report mode to enforcing.

import { get } from "../api.js";
import { number, several } from "../format.js";
import { aside, badge, card, code, finder, heading, link, live, table, when } from "../widgets.js";

/** @type {Record<string, string | undefined>} */
const RULES = {
  datatype: "is not of its type",
  pattern: "does not match its pattern",
  enumeration: "is not one of the allowed values",
  "missing-element": "lacks a child element",
  "missing-attribute": "lacks an attribute",
  "unexpected-element": "is not expected there",
  "unexpected-attribute": "has an attribute that is not allowed",
  "undeclared-element": "is not in the schema",
  "unexpected-text": "holds text where none is allowed",
  "min-length": "is too short",
  "max-length": "is too long",
};

/** @param {Flaw} flaw */
function cause({ element, rule }) {
  const [, namespace, local] = /^(?:\{(.*)\})?([^]*)$/.exec(element) ?? [];
  return [
    local && code(local),
    " ",
    RULES[rule] ?? (rule.includes(" ") ? rule : ["breaks the rule ", code(rule)]),
    namespace && aside(namespace),
  ];
}

/**
 * The lists of steps that only report, each with how much it has let through.
 * @param {Topology} topology @param {Flaw[]} flaws @param {boolean} isWhole
 */
function reporting({ nodes }, flaws, isWhole) {
  const rows = nodes
    .filter((node) => node.kind === "service")
    .flatMap(({ name, lanes }) => {
      const steps = lanes
        .flatMap((lane) => lane.steps)
        .filter((step) => step.name.startsWith("validate") && step.detail === "report");
      return [...new Set(steps.map((step) => step.stage))].map((stage) => {
        return {
          name,
          stage,
          found: flaws.filter((flaw) => flaw.service === name && flaw.stage === stage && flaw.mode === "report"),
        };
      });
    });
  return (
    rows.length > 0 &&
    isWhole &&
    card(
      "In report mode",
      table(
        rows,
        [
          ["Service", ({ name }) => link(name, "overview", { service: name })],
          ["Steps", ({ stage }) => code(stage)],
          [
            "If it had been enforced",
            ({ found }) => {
              if (!found.length) return [badge("good", "Clean"), " Nothing would have been refused."];
              const [count, last] = [
                found.reduce((sum, flaw) => sum + flaw.count, 0),
                Math.max(...found.map((flaw) => flaw.last)),
              ];
              return [
                badge("warn", several(found.length, "cause")),
                ` ${several(count, "message")} would have been refused, the last `,
                when(last),
                ".",
              ];
            },
            "wide",
          ],
        ],
        { none: null },
      ),
    )
  );
}

/** @param {Visit} visit */
export function validation({ signal }) {
  const find = finder("Find an operation", () => region.refresh());
  const region = live(signal, async () => {
    /** @type {[{ causes: Flaw[], more: number }, Topology]} */
    const [{ causes, more }, topology] = await Promise.all([
      get("validation", { find: find.value, limit: 500 }),
      get("topology"),
    ]);
    return [
      // From a part of the causes, a service might seem clean that is not.
      reporting(topology, causes, !more && !find.value),
      card(
        "Causes",
        table(
          causes,
          [
            [
              "Operation",
              ({ service, operation, stage }) => [
                link(operation, "operation", { service, operation }),
                aside(`${service} ${stage}`),
              ],
            ],
            ["Cause", cause, "wide"],
            ["Result", ({ mode }) => (mode === "report" ? badge("warn", "passed on") : badge("plain", "refused"))],
            ["Messages", (flaw) => number(flaw.count), "figure"],
            [
              "Last",
              (flaw) => [
                when(flaw.last),
                aside(link("in history", "history", { service: flaw.service, id: flaw.example })),
              ],
              "figure",
            ],
          ],
          { none: ["No message has failed a ", code("validate"), " step."], more },
        ),
      ),
    ];
  });
  return [heading("Validation", "Invalid messages since the bus started, by element and rule.", find), region.element];
}
