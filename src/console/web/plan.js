// The drawing of a procedure. The bus says in which row and column each shape stands.

import { h, svg } from "./dom.js";

/**
 * @typedef {{ kind: string, label: string, to: string | null, step: number | null, row: number, column: number }} Shape
 * @typedef {{ from: number, to: number, label: string | null }} Line
 * @typedef {{ nodes: Shape[], edges: Line[] }} Drawing
 */

const [COLUMN, ROW, WIDTH, HEIGHT, MARGIN] = [230, 74, 190, 40, 16];
/** @type {Record<string, Tone | undefined>} */
const TONES = { done: "good", current: "info", failed: "bad", undone: "warn" };

/** @param {string} text @param {number} most */
const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** @param {Shape} shape */
function frame({ kind, row, column }) {
  const [width, height] = kind === "merge" ? [0, 0] : kind === "task" ? [WIDTH, HEIGHT] : [WIDTH, 26];
  return { x: MARGIN + column * COLUMN + WIDTH / 2, y: MARGIN + row * ROW + HEIGHT / 2, width, height };
}

/** @param {Shape} own @param {string | undefined} mark */
function shape(own, mark) {
  const { x, y, width, height } = frame(own);
  const second = own.to && [mark, own.to].filter(Boolean).join(" · ");
  return svg(
    "g",
    { class: `shape ${TONES[mark ?? ""] ?? "plain"}`, "data-mark": mark },
    svg("title", {}, [own.label, own.to, mark].filter(Boolean).join(", ")),
    svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: own.kind === "task" ? 6 : 13 }),
    svg("text", { x, y: second ? y - 3 : y + 4, class: own.kind }, cut(own.label, 28)),
    second && svg("text", { x, y: y + 12, class: "small" }, cut(second, 32)),
  );
}

/** @param {Shape[]} nodes @param {Line} own */
function line(nodes, own) {
  const [from, to] = [frame(nodes[own.from]), frame(nodes[own.to])];
  const [start, end] = [from.y + from.height / 2, to.y - to.height / 2];
  /** @param {number} x @param {number} y @param {string} path */
  const drawn = (x, y, path) => [
    svg("path", { d: path }),
    own.label && svg("text", { x, y, class: "small test" }, svg("title", {}, own.label), cut(own.label, 30)),
  ];
  // The way back of a loop runs between two columns.
  if (own.to < own.from) {
    const [lane, side] = [to.x + COLUMN / 2, to.x + to.width / 2];
    return drawn(lane + 6, start + 20, `M${from.x} ${start}v8H${lane}V${to.y}H${side}m6 -4l-6 4l6 4`);
  }
  const bend = to.x > from.x ? start + 8 : end - 12;
  const arrow = to.width ? "m-4 -6l4 6l4 -6" : "";
  return drawn(to.x + 7, start + 23, `M${from.x} ${start}V${bend}H${to.x}V${end}${arrow}`);
}

/** @param {Drawing} drawing @param {Record<string, string>} marks what has become of each step */
export function plan({ nodes, edges }, marks) {
  const width = (Math.max(...nodes.map((own) => own.column)) + 1.5) * COLUMN;
  const height = Math.max(...nodes.map((own) => own.row)) * ROW + HEIGHT + 2 * MARGIN;
  const words = nodes.filter((own) => own.label).map((own) => own.label);
  return h(
    "div",
    { class: "plan", tabindex: 0, role: "img", "aria-label": words.join(", ") },
    svg(
      "svg",
      { width, height },
      edges.map((own) => line(nodes, own)),
      nodes.map((own) => shape(own, own.step === null ? undefined : marks[own.step])),
    ),
  );
}
