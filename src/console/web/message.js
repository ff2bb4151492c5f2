// A request or a reply, as the bus has masked it.

import { h } from "./dom.js";
import { several } from "./format.js";
import { aside, code, notice } from "./widgets.js";

/** Colour costs an element for each tag, so a longer text goes without. */
const MOST_COLOURED = 100_000;
const MOST_SHOWN = 2_000_000;
const DEEPEST = 30;
/** Comments, CDATA and instructions, or a tag. */
const MARKUP = /(<!--[^]*?(?:-->|$)|<!\[CDATA\[[^]*?(?:\]\]>|$)|<\?[^]*?(?:\?>|$)|<[^<>]*>)/;

/** @param {string} tag */
function coloured(tag) {
  const [, name, rest, end] = /^(<\/?[^\s/>]*)([^]*?)(\/?>)$/.exec(tag) ?? [tag, tag];
  return h("span", { class: "tag" }, name, rest && h("span", { class: "faint" }, rest), end);
}

/**
 * XML in colour. Where tags follow each other on one line, as programs write them, they are indented.
 * @param {string} text
 */
function xml(text) {
  if (text.length > MOST_COLOURED) {
    const rest =
      text.length > MOST_SHOWN && aside(`${several(text.length - MOST_SHOWN, "character")} more are not shown.`);
    return [h("pre", { tabindex: 0 }, text.slice(0, MOST_SHOWN)), rest];
  }
  const [pieces, isFlat] = [text.trim().split(MARKUP), !/\n[ \t]+</.test(text)];
  let depth = 0;
  const shown = pieces.map((piece, index) => {
    if (index % 2 === 0 || /^<[!?]/.test(piece)) return piece;
    const [closes, before] = [piece.startsWith("</"), pieces[index - 2] ?? ""];
    if (closes) depth = Math.max(0, depth - 1);
    const breaks = isFlat && index > 1 && !pieces[index - 1] && (!closes || /^<\/|\/>$/.test(before));
    const indent = breaks && `\n${"  ".repeat(Math.min(depth, DEEPEST))}`;
    if (!closes && !piece.endsWith("/>")) depth += 1;
    return [indent, coloured(piece)];
  });
  return h("pre", { tabindex: 0 }, shown);
}

/**
 * All but the body.
 * @param {Shown} message
 */
export function head(message) {
  const lines = message.headers.map(([name, value]) => h("div", {}, h("span", { class: "faint" }, `${name}: `), value));
  const attachments = message.attachments.map(({ id, bytes }) =>
    aside("Attachment ", code(id ?? "without an id"), bytes ? `, ${several(bytes, "byte")}` : null),
  );
  return [
    h("div", { class: "headers" }, message.status !== null && h("strong", {}, `HTTP ${message.status}`), lines),
    attachments,
    message.note ? notice("warn", message.note) : null,
  ];
}

/** @param {Shown | Failure} message */
export function message(message) {
  if ("code" in message) return notice("warn", code(message.code), " ", message.reason);
  return h("div", { class: "message" }, head(message), message.body && xml(message.body));
}
