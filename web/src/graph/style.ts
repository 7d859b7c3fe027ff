import type { StylesheetJson } from "cytoscape";
import type { Theme } from "../ui/theme.ts";
import { CHIP_PX, TITLE_PX } from "./layout.ts";

type Rules = Record<string, Record<string, string | number>>;

function nodeRules(colour: Theme): Rules {
  const filled = (fill: string, text: string, border = fill) => ({
    "background-color": colour(fill),
    "border-color": colour(border),
    color: colour(text),
  });
  return {
    node: {
      ...filled("card", "text", "line-strong"),
      shape: "round-rectangle",
      "corner-radius": "6",
      width: "data(width)",
      height: "data(height)",
      "border-width": 1,
      label: "data(label)",
      "font-family": colour("sans"),
      "font-size": TITLE_PX,
      "font-weight": 500,
      "line-height": 1.25,
      "text-wrap": "wrap",
      "text-valign": "center",
      "text-margin-y": "data(lift)",
      "overlay-opacity": 0,
    },
    ".chip": { "font-size": CHIP_PX, "corner-radius": "4", events: "no", "z-index": 2 },
    ".pinned": filled("pinned", "on-pinned"),
    ".unpinned": filled("unpinned", "on-unpinned"),
    ".forward": { ...filled("card", "muted", "muted"), "border-style": "dotted" },
    "node.used": filled("accent-soft", "text", "accent"),
    ".failed": { ...filled("bad-soft", "bad", "bad"), "border-style": "dashed" },
    ".chosen": { "border-color": colour("accent"), "border-width": 3 },
    ".cursor": { "outline-color": colour("accent"), "outline-width": 2, "outline-offset": 3 },
  };
}

function edgeRules(colour: Theme): Rules {
  const stroke = (name: string, width: number) => ({
    "line-color": colour(name),
    "target-arrow-color": colour(name),
    width,
  });
  return {
    edge: {
      ...stroke("line-strong", 1.2),
      "curve-style": "unbundled-bezier",
      "edge-distances": "endpoints",
      "source-endpoint": "data(start)",
      "target-endpoint": "data(end)",
      "control-point-weights": "data(along)",
      "control-point-distances": "data(away)",
      "target-arrow-shape": "triangle",
      "arrow-scale": 0.75,
      events: "no",
    },
    ".idle": { "line-opacity": 0.45 },
    "edge.used, .copy": { ...stroke("accent", 1.8), "z-index": 1 },
    ".copy": { "line-style": "dashed" },
  };
}

export const stylesheet = (colour: Theme): StylesheetJson =>
  Object.entries({ ...nodeRules(colour), ...edgeRules(colour) }).map(([selector, style]) => ({
    selector,
    style,
  }));
