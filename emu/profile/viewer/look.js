// The sizes, in pixels, and the colours that several parts of the timeline share.

export const GUTTER = 168; // the width of the tracks' names
export const BAR = 20; // the height of an event
export const COLOURS = {
  s: "slate",
  mte2: "blue",
  mte1: "teal",
  m: "orange",
  fix: "purple",
  v: "green",
  mte3: "pink",
};
