// Rate, failures and latency over time. A chart stretches to its box, so its labels are outside the drawing.

import { h, svg } from "./dom.js";
import { clock, duration, failures, percent, rate, requests } from "./format.js";
import { options } from "./widgets.js";

/** @typedef {{ name: string, tone: Tone, of: (point: Figures) => number | null }} Series */

const LEAST_POINTS = 12;
const MINUTES = "wsmb-minutes";

export const minutes = () => sessionStorage.getItem(MINUTES) ?? "5";

/**
 * The choice of `minutes`, which holds for every page.
 * @param {() => unknown} changed
 */
export function spanChooser(changed) {
  const spans = options(
    [
      ["1", "Last minute"],
      ["5", "Last 5 minutes"],
      ["15", "Last 15 minutes"],
    ],
    minutes(),
  );
  const onchange = () => {
    sessionStorage.setItem(MINUTES, chooser.value);
    changed();
  };
  const chooser = h("select", { "aria-label": "Time span", onchange }, spans);
  return chooser;
}

/** @param {Activity} activity */
export function charts(activity) {
  const { figures, step } = activity;
  const all = requests(figures);
  const failing = all ? percent(failures(figures) / all) : rate(failures(figures) / activity.seconds);
  return h(
    "div",
    { class: "charts" },
    chart(activity, "Requests", rate(all / activity.seconds), rate, bars, [
      { name: "all", tone: "info", of: (point) => requests(point) / step },
    ]),
    chart(activity, "Failures", failing, rate, bars, [
      { name: "failed", tone: "bad", of: (point) => failures(point) / step },
      { name: "rejected", tone: "warn", of: (point) => point.rejected / step },
    ]),
    chart(activity, "Latency", duration(figures.mean), duration, lines, [
      { name: "mean", tone: "info", of: (point) => point.mean },
      { name: "95%", tone: "plain", of: (point) => point.p95 },
    ]),
  );
}

/**
 * @param {Activity} activity @param {string} title @param {string} headline @param {(value: number) => string} show
 * @param {typeof bars} draw @param {Series[]} series
 */
function chart({ points, began, step }, title, headline, show, draw, series) {
  const values = points.map((point) => series.map((own) => own.of(point)));
  const heights = values.map((all) =>
    all.reduce(
      (/** @type {number} */ top, value) => (draw === bars ? top + (value ?? 0) : Math.max(top, value ?? 0)),
      0,
    ),
  );
  const [highest, width] = [Math.max(0, ...heights), Math.max(points.length, LEAST_POINTS)];
  const [top, start] = [roundUp(highest), width - points.length];
  const time = (/** @type {number} */ index) => clock(began + index * step * 1000);
  const hints = values.map((all, index) => {
    const parts = all.map((value, which) => `${series[which].name} ${value === null ? "–" : show(value)}`);
    return svg(
      "rect",
      { class: "hint", x: start + index, y: 0, width: 1, height: 1 },
      svg("title", {}, `${time(index)}: ${parts.join(", ")}`),
    );
  });
  const shares = values.map((all) => all.map((value) => (value === null ? null : value / top)));
  const label = `${title}: ${headline} in all, and at most ${show(highest)}`;
  return h(
    "figure",
    { class: "card chart" },
    h(
      "figcaption",
      {},
      h("div", {}, h("h2", {}, title), h("strong", {}, headline)),
      series.length > 1 &&
        h(
          "ul",
          {},
          series.map((own) => h("li", { class: own.tone }, own.name)),
        ),
    ),
    h(
      "div",
      { class: "scale" },
      [top, top / 2, 0].map((value) => h("span", {}, value ? show(value) : "0")),
    ),
    svg(
      "svg",
      { viewBox: `0 0 ${width} 1`, preserveAspectRatio: "none", role: "img", "aria-label": label },
      svg("path", { class: "grid", d: [0, 0.5, 1].map((y) => `M0 ${y}H${width}`).join("") }),
      series.map((own, which) => svg("path", { class: `${draw.name} ${own.tone}`, d: draw(shares, which, start) })),
      hints,
    ),
    h("div", { class: "times" }, h("span", {}, time(-start)), h("span", {}, time(points.length))),
  );
}

/**
 * The next of 1, 2, 4, 6, 8 and 10 times a power of ten.
 * @param {number} value
 */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return power * ([1, 2, 4, 6, 8].find((times) => times * power >= value) ?? 10);
}

/**
 * The path of one series, stacked on those before it.
 * @param {(number | null)[][]} points @param {number} which @param {number} start
 */
function bars(points, which, start) {
  const paths = points.map((all, index) => {
    const below = all.slice(0, which).reduce((/** @type {number} */ sum, value) => sum + (value ?? 0), 0);
    return all[which] ? `M${start + index + 0.12} ${1 - below}v${-all[which]}h.76v${all[which]}z` : "";
  });
  return paths.join("");
}

/** @type {typeof bars} */
function lines(points, which, start) {
  const paths = points.map(({ [which]: value }, index) => {
    const isJoined = index > 0 && points[index - 1][which] !== null;
    return value === null ? "" : `${isJoined ? "L" : "M"}${start + index + 0.5} ${1 - value}h0`;
  });
  return paths.join("");
}
