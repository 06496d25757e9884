// Slices follow Paul Tol's "light" scheme, made for black text and for colour-blind readers. The three kinds
// of device work keep apart from each other; within a kind, the colour follows from the name alone.

const BLUES = ["#77aadd", "#99ddff", "#5f97d3", "#aac8ee"];
const HOST = ["#77aadd", "#99ddff", "#44bb99", "#bbcc33", "#ffaabb", "#b8a6e8"];
const GREY = ["#c4c8ce"];

const BY_KIND: Partial<Record<string, string[]>> = {
  compute: BLUES,
  communication: ["#ee8866"],
  copy: ["#eedd88"],
  subtask: ["#ffaabb"],
  task: ["#44bb99"],
  wait: GREY,
  derived: GREY,
  overhead: GREY,
};

export const SLICE_TEXT = "#14181f";

export function colourOf(label: string, kind: string): string {
  const choices = BY_KIND[kind] ?? HOST;
  let hash = 0x811c9dc5;
  // Without digits, ProfilerStep#3 looks like ProfilerStep#4.
  for (const character of label.replace(/\d+/g, ""))
    hash = Math.imul(hash ^ character.charCodeAt(0), 0x01000193);
  return choices[(hash >>> 8) % choices.length] ?? "#dddddd";
}

/** In the order of `Parts`. Their colours are the theme's `--part-0` to `--part-3`. */
export const PART_NAMES = ["Compute", "Exposed communication", "Exposed copy", "Idle"];

/** "#rrggbb" as the low three bytes of an ImageData pixel. */
export function packed(colour: string): number {
  const rgb = parseInt(colour.slice(1), 16);
  return ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16);
}

const pixels = new Map<string, number>();

/** The same names come with every answer. */
export function pixelOf(label: string, kind: string): number {
  const MOST_REMEMBERED = 20_000;
  if (pixels.size > MOST_REMEMBERED) pixels.clear();
  let pixel = pixels.get(kind + label);
  if (pixel === undefined) pixels.set(kind + label, (pixel = packed(colourOf(label, kind))));
  return pixel;
}
