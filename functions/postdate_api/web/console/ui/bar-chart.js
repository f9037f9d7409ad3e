// The frame of a chart of stacked bars: its scale, time axis and legend.

import { h } from "../../common/dom.js";
import { number } from "../../common/format.js";

/**
 * Each bar is `{title, parts, isUncounted}`, where `parts` maps a CSS class to a count, from the top of the bar down.
 * Each entry of `legend` is `[class, text]`. `summary` stands for the bars in a screen reader.
 */
export function barChart({ bars, ticks, legend, summary }) {
  const totals = bars.map(({ parts }) => Object.values(parts).reduce((sum, count) => sum + count, 0));
  const top = Math.ceil(Math.max(1, ...totals) / 2) * 2; // Even, so that the middle line is a whole number.
  const part = ([kind, count]) => count > 0 && h(`span.${kind}`, { "--share": count / top });
  const bar = ({ title, parts, isUncounted }) =>
    isUncounted ? h("div.bar.uncounted", { title: "Not counted" }) : h("div.bar", { title }, Object.entries(parts).map(part));
  return h("figure.chart",
    h("div.scale", { "aria-hidden": "true" }, [top, top / 2, 0].map((value) => h("span", number(value)))),
    h("div.bars", { role: "img", "aria-label": summary }, bars.map(bar)),
    h("div.ticks", { "aria-hidden": "true" }, ticks.map((text) => h("span", text))),
    h("figcaption.legend", legend.filter(Boolean).map(([kind, text]) => h("span", kind && h(`i.${kind}`), text))));
}
