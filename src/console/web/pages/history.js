// Searching the messages that services have kept.

import { get, getIfAny } from "../api.js";
import { h, replace } from "../dom.js";
import { passageFilter, passageView } from "../passage.js";
import { button, card, code, empty, field, form, heading, link, options, submit, textInput } from "../widgets.js";

const OUTCOMES = ["success", "accepted", "dropped", "rejected", "fault", "error", "failed", "abandoned"];

/** @param {Visit} visit */
export async function history({ query }) {
  const filter = passageFilter(await get("services"), query);
  const outcome = h("select", {}, options([["", "Any"], ...OUTCOMES]));
  const [id, text, since, list] = [textInput("Any", query.id), textInput("Any"), textInput("15m"), h("div")];

  /**
   * Gives a page, and a button that puts the next in its own place.
   * @param {Query} wanted @param {number | null} before @returns {Promise<Child>}
   */
  async function page(wanted, before) {
    /** @type {{ passages: Passage[], before: number | null } | null} */
    const found = await getIfAny("history", { ...wanted, before });
    if (!found)
      return empty(
        "No history is kept for this. A service with ",
        code("history: 7d"),
        " keeps its messages for a week. The ",
        link("tap", "tap", { service: wanted.service }),
        " shows them as they come.",
      );
    const rest = h("div");
    const older = async () => replace(rest, await page(wanted, found.before));
    if (found.before !== null) replace(rest, h("div", { class: "more" }, button("Search further back", older)));
    const none =
      !found.passages.length &&
      found.before === null &&
      empty(before === null ? "No message matches." : "No older message matches.");
    return [found.passages.map((passage) => passageView(passage, () => get(`history/${passage.ref}`))), none, rest];
  }

  async function find() {
    const wanted = {
      ...filter.query(),
      outcome: outcome.value,
      id: id.value.trim(),
      text: text.value,
      since: since.value.trim(),
    };
    replace(list, await page(wanted, null));
  }

  await find();
  const more = [
    field("Outcome", outcome),
    field("Id", id, "small"),
    field("Text", text, "small"),
    field("Since", since, "small"),
  ];
  return [
    heading("History", "The messages that services have kept, masked, and the newest first."),
    form(find, filter.fields, more, submit("Search")),
    card("Messages", list),
  ];
}
