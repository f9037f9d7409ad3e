// Line icons on a 24-unit grid. Each state has a shape of its own, so that colour is never the only sign.

const SVG = "http://www.w3.org/2000/svg";
const RING = "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18z";
const PATHS = {
  overview: "M4 20V12M9.5 20V5M15 20V9M20.5 20v-5",
  send: "M21 3L3 10.5l7.5 3 3 7.5zM21 3L10.5 13.5",
  endpoint: "M4 4h16v6H4zM4 14h16v6H4zM8 7h.01M8 17h.01",
  calendar: "M4 6h16v14H4zM4 11h16M8 3v5M16 3v5",
  tenant: "M5 20V4h10v16M15 10h4v10M3 20h18M9 8h2M9 12h2M9 16h2",
  search: "M11 4a7 7 0 1 0 0 14a7 7 0 0 0 0-14zM16 16l5 5",
  leave: "M10 4H5v16h5M10 12h11M17 8l4 4-4 4",
  check: "M5 12.5l4.5 4.5L19 7",
  cross: "M6 6l12 12M18 6L6 18",
  clock: `${RING}M12 7v5l3.5 2`,
  pause: "M9 5v14M15 5v14",
  play: "M7 4.5v15l12-7.5z",
  barred: `${RING}M5.7 5.7l12.6 12.6`,
  warning: "M12 3.5L2.5 20h19zM12 10v4.5M12 17.3v.01",
  question: "M8.5 8.5a3.5 3.5 0 1 1 5.3 3c-1.2.8-1.8 1.4-1.8 3M12 19v.01",
  replay: "M4.5 14a8 8 0 1 0 1.3-7L4 9M4 4v5h5",
  skip: "M6 6l8 6-8 6M18 6v12",
  plus: "M12 5v14M5 12h14",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  previous: "M15 5l-7 7 7 7",
  eye: "M2 12s3.5-7 10-7 10 7 10 7-3.5 7-10 7S2 12 2 12zM12 9a3 3 0 1 0 0 6a3 3 0 0 0 0-6z",
  next: "M9 5l7 7-7 7",
};

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
