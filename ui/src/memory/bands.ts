// Paul Tol's "muted" scheme and three of his "light" one, so that neighbours differ for colour-blind readers.
const COLOURS = [
  "#6f8fd0",
  "#ddcc77",
  "#44aa99",
  "#cc6677",
  "#88ccee",
  "#999933",
  "#aa6fb5",
  "#ee8866",
  "#4f9d5d",
  "#ffaabb",
  "#b8a6e8",
];

/** The last band can be that of all other holders. */
export function bandColour(band: number): string {
  return COLOURS[band] ?? "#a9b0ba";
}

export function withoutFolder(holder: string): string {
  return holder.replace(/^.*\/(?=[^/]+:\d+ )/, "");
}
