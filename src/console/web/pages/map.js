// The live map: entrances, services with their steps, and destinations.

import { get } from "../api.js";
import { h, patch, replace, svg } from "../dom.js";
import { duration, failures, number, percent, rate, requests } from "../format.js";
import { arrange, leaving } from "../layout.js";
import { badge, code, empty, faint, finder, heading, link, live } from "../widgets.js";

const MOST_SERVICES = 60;
/** A node is marked once this share of its requests fails. */
const AILING = 0.05;
/** Where drawings.css makes a list of the map. */
const NARROW = matchMedia("(max-width: 44rem)");
/** Where in a node's height an edge meets it, unless the edge has a line of its own there. */
const PORT = 20;

/** @param {string[]} names */
const few = (names) => names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${number(names.length - 3)} more` : "");

/**
 * The services whose names hold `text`, with their entrances and all that they lead to.
 * @param {Topology} topology @param {string} text
 */
function part({ nodes, edges }, text) {
  const services = nodes.filter(
    (node) => node.kind === "service" && node.name.toLowerCase().includes(text.trim().toLowerCase()),
  );
  const [from, byId] = [leaving(edges), new Map(nodes.map((node) => [node.id, node]))];
  const into = leaving(
    edges
      .filter((edge) => edge.from.startsWith("entrance:"))
      .map((edge) => ({ ...edge, from: edge.to, to: edge.from })),
  );
  // In the order of a message's way, which is how a narrow screen and a screen reader give them.
  const kept = new Set();
  /** @param {string} id */
  const keep = (id) => {
    if (kept.has(id)) return;
    into(id).forEach((edge) => kept.add(edge.to));
    kept.add(id);
    from(id).forEach((edge) => keep(edge.to));
  };
  services.slice(0, MOST_SERVICES).forEach((node) => keep(node.id));
  const shown = [...kept].flatMap((id) => byId.get(id) ?? []);
  return {
    nodes: shown,
    edges: shown.flatMap((node) => from(node.id)),
    more: services.filter((node) => !kept.has(node.id)).length,
  };
}

/** @param {Lane} lane @param {number} index @param {Lane[]} all */
function laneView({ operations, steps }, index, all) {
  const stages = [...new Set(steps.map((step) => step.stage))].map((stage) => {
    const chips = steps
      .filter((step) => step.stage === stage)
      .map(({ name, detail }) => {
        return h(
          "span",
          { class: "chip", title: detail },
          name,
          detail && detail !== "enforce" ? faint(` ${detail}`) : null,
        );
      });
    return h("div", { class: "stage" }, faint(stage), h("div", {}, chips));
  });
  const title = all.length > 1 && h("div", { class: "aside" }, index ? few(operations) : "Other operations");
  return steps.length > 0 && h("div", { class: "lane" }, title, stages);
}

/** @param {MapNode} node @param {Edge[]} edges that leave it */
function nodeView(node, edges) {
  const isPlain = edges.every((edge) => !edge.when && !edge.operations.length);
  const ways = edges.map(({ to, when, operations }) =>
    h(
      "div",
      { class: isPlain ? "way wired" : "way", title: when },
      operations.length > 0 && `${few(operations)} `,
      when ? [faint("when "), code(when)] : !operations.length && !isPlain && faint("otherwise"),
      h("span", { class: "wired" }, faint(" to "), to.slice(to.indexOf(":") + 1)),
    ),
  );
  const name = node.kind === "service" ? link(node.name, "overview", { service: node.name }) : node.name;
  const status = h("div", { class: "status" });
  const element = h(
    "section",
    { class: `node ${node.kind}`, "aria-label": `${node.kind} ${node.name}` },
    h("h2", {}, name),
    node.url && h("div", { class: "aside url", title: node.url }, node.url),
    node.kind !== "entrance" && status,
    [
      ...node.lanes.slice(1).map((lane, index) => laneView(lane, index + 1, node.lanes)),
      node.lanes[0] && laneView(node.lanes[0], 0, node.lanes),
    ],
    ways,
  );
  return { element, status, edges, ways: isPlain ? [] : ways };
}

/** @param {Health | undefined} health @returns {Tone} */
function toneOf(health) {
  if (!health) return "plain";
  const all = requests(health.figures);
  if (health.breaker_open || health.unhealthy || failures(health.figures) > all * AILING) return "bad";
  return all || health.waiting || health.in_flight ? "info" : "plain";
}

/** @param {Health | undefined} health @param {number} seconds */
function statusView(health, seconds) {
  if (health?.breaker_open || health?.unhealthy)
    return badge("bad", health.unhealthy ? "fails its health check" : "breaker open");
  if (!health || toneOf(health) === "plain") return faint("idle");
  const [all, failed] = [requests(health.figures), failures(health.figures)];
  return [
    all || !health.in_flight
      ? `${rate(all / seconds)} · ${duration(health.figures.mean)}`
      : `${number(health.in_flight)} under way`,
    failed > 0 && badge(toneOf(health) === "bad" ? "bad" : "warn", `${percent(failed / all)} fail`),
    health.waiting ? badge("warn", `${number(health.waiting)} wait`) : null,
  ];
}

/**
 * Draws a topology, and gives what shows its health.
 * @param {HTMLElement} canvas @param {Topology} topology
 */
function draw(canvas, topology) {
  const [from, wires] = [leaving(topology.edges), svg("svg", { "aria-hidden": "true" })];
  const views = new Map(topology.nodes.map((node) => [node.id, nodeView(node, from(node.id))]));
  replace(canvas, [wires, [...views.values()].map((view) => view.element)]);
  const boxes = new Map(
    [...views].map(([id, { element }]) => [
      id,
      { x: 0, y: 0, width: element.offsetWidth, height: element.offsetHeight },
    ]),
  );
  const { width, height } = arrange(topology, boxes);
  const paths = [...views.values()].flatMap(({ edges, ways }) =>
    edges.flatMap((edge, index) => {
      const [start, end, way] = [boxes.get(edge.from), boxes.get(edge.to), ways.at(index)];
      if (!start || !end) return [];
      const [x, y] = [start.x + start.width, start.y + (way ? way.offsetTop + way.offsetHeight / 2 : PORT)];
      const [bend, arrival] = [end.x - 52, end.y + PORT];
      return {
        to: edge.to,
        d: `M${x} ${y}H${bend}C${bend + 34} ${y} ${bend + 8} ${arrival} ${end.x - 6} ${arrival}`,
        tip: `M${end.x} ${arrival}l-7 -4v8z`,
      };
    }),
  );
  for (const [id, { x, y }] of boxes)
    Object.assign(views.get(id)?.element.style ?? {}, { left: `${x}px`, top: `${y}px` });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  return (/** @type {Healths} */ { nodes, seconds }) => {
    for (const [id, { element, status }] of views) {
      element.classList.toggle("ailing", toneOf(nodes[id]) === "bad");
      patch(status, statusView(nodes[id], seconds));
    }
    patch(
      wires,
      paths.map(({ to, d, tip }) =>
        svg("g", { class: toneOf(nodes[to]) }, svg("path", { class: "wire", d }), svg("path", { d: tip })),
      ),
    );
  };
}

/** @param {Visit} visit */
export function map({ signal }) {
  const [canvas, find] = [h("div", { class: "canvas" }), finder("Find a service", () => region.refresh())];
  let [drawn, paint] = ["", draw(canvas, { nodes: [], edges: [] })];
  const region = live(signal, async () => {
    const [whole, healths] = await Promise.all([get("topology"), get("activity/nodes", { minutes: 1 })]);
    const shown = part(whole, find.value);
    if (drawn !== (drawn = JSON.stringify([shown, NARROW.matches]))) paint = draw(canvas, shown);
    paint(healths);
    if (!shown.nodes.length) return empty("No service has such a name.");
    return shown.more > 0 && empty(`${number(shown.more)} more services are not shown. Find one by its name.`);
  });
  NARROW.addEventListener("change", region.refresh, { signal });
  return [
    heading("Map", "Entrances, services with their steps, and destinations, over the last minute.", find),
    region.element,
    h("div", { class: "map", tabindex: 0, role: "group", "aria-label": "Map" }, canvas),
  ];
}
