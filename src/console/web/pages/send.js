// A form that sends a request to one of the bus's services.

import { call, get } from "../api.js";
import { h, replace } from "../dom.js";
import { duration, explain } from "../format.js";
import { message } from "../message.js";
import { aside, card, code, empty, field, form, heading, notice, options, submit, textInput } from "../widgets.js";

const BLANK = `<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/">
  <soap:Body>
  </soap:Body>
</soap:Envelope>
`;

/** @param {string} text with a header on each line */
function readHeaders(text) {
  return text
    .split("\n")
    .filter((line) => line.trim())
    .map((line, index) => {
      const [, name, value] = /^([^:]+):(.*)$/.exec(line) ?? [];
      if (!name) throw new Error(`Header ${index + 1} is not written as Name: value.`);
      return [name.trim(), value.trim()];
    });
}

/** @param {Visit} visit */
export async function send({ query }) {
  /** @type {Service[]} */
  const services = (await get("services")).filter((/** @type {Service} */ own) => own.paths.length);
  const title = heading(
    "Send a request",
    "It passes the service like any caller's, and the back end really carries it out.",
  );
  if (!services.length) return [title, card("Request", empty("No service has a path."))];

  const service = h(
    "select",
    { onchange: () => listOperations() },
    options(
      services.map(({ name }) => name),
      query.service,
    ),
  );
  const operation = h("select", { onchange: () => fillIn() });
  const [action, editor] = [textInput("None"), h("textarea", { rows: 15, spellcheck: "false" })];
  const headers = h("textarea", {
    rows: 2,
    spellcheck: "false",
    autocomplete: "off",
    placeholder: "Idempotency-Key: order-17",
  });
  const result = h("div");

  async function fillIn() {
    const wanted = { service: service.value, operation: operation.value };
    replace(result, empty("Nothing has been sent yet."));
    [action.value, editor.value] = ["", BLANK];
    if (!wanted.operation) return;
    try {
      const sample = await get("sample", wanted);
      if (wanted.service === service.value && wanted.operation === operation.value)
        [action.value, editor.value] = [sample.action, sample.body];
    } catch (error) {
      replace(result, h("div", { class: "padded" }, notice("warn", explain(error))));
    }
  }

  function listOperations() {
    const names = services.find(({ name }) => name === service.value)?.operations;
    replace(operation, options(names ?? [["", "No contract"]], query.operation));
    return fillIn();
  }

  async function post() {
    const body = JSON.stringify({
      body: editor.value,
      action: action.value.trim(),
      headers: readHeaders(headers.value),
    });
    replace(result, empty("Waiting for the reply…"));
    try {
      /** @type {{ id: string, ms: number, reply: Shown }} */
      const { id, ms, reply } = await call("POST", "send", { service: service.value }, { body });
      replace(
        result,
        h(
          "div",
          { class: "padded message", role: "status" },
          message(reply),
          aside(`It took ${duration(ms / 1000)}, and has the id `, code(id)),
        ),
      );
    } catch (error) {
      replace(result, h("div", { class: "padded" }, notice("bad", explain(error))));
    }
  }

  await listOperations();
  const fields = [
    field("Service", service, "grow"),
    field("Operation", operation, "grow"),
    field("Action", action, "full"),
  ];
  const draft = form(
    post,
    fields,
    field("Headers", headers, "full"),
    field("Envelope", editor, "full"),
    submit("Send"),
  );
  return [
    title,
    h("div", { class: "halves" }, card("Request", h("div", { class: "padded" }, draft)), card("Reply", result)),
  ];
}
