// Reads a drawing's records, in the canvas's pixels.
import type { Drawing, Name } from "./drawings";
import { nsPerPixel, xOf } from "./geometry";

/** x = origin + position * scale. Both are small numbers, whatever the time. */
export function projectionOf({ window }: Drawing): { origin: number; scale: number } {
  return { origin: xOf(window.start), scale: window.step / nsPerPixel.value };
}

/** A slice, or several that share a pixel. */
export interface Piece {
  left: number;
  right: number;
  busy: number;
  longestRow: number;
  count: number;
  name: Name;
}

/** The same object is passed each time, so a caller that keeps one must copy it. */
export function forEachPiece(
  drawing: Drawing,
  level: number,
  width: number,
  visit: (piece: Piece) => void,
): void {
  const FIELDS = 6;
  const floats = new Float32Array(drawing.records);
  const integers = new Uint32Array(drawing.records);
  const { origin, scale } = projectionOf(drawing);
  const piece = {} as Piece;
  const end = (drawing.levelEnds[level] ?? 0) * FIELDS;
  for (let at = (drawing.levelEnds[level - 1] ?? 0) * FIELDS; at < end; at += FIELDS) {
    piece.left = origin + (floats[at] ?? 0) * scale;
    piece.right = origin + (floats[at + 1] ?? 0) * scale;
    const name = drawing.names[integers[at + 5] ?? 0];
    if (piece.left >= width) return;
    if (piece.right < 0 || !name) continue;
    piece.busy = floats[at + 2] ?? 0;
    piece.longestRow = integers[at + 3] ?? 0;
    piece.count = integers[at + 4] ?? 0;
    piece.name = name;
    visit(piece);
  }
}

/** The samples in one bucket. The last holds until the next point. */
export interface Point {
  x: number;
  min: number;
  max: number;
  last: number;
}

export function pointsOf(drawing: Drawing): Point[] {
  const values = new Float64Array(drawing.records);
  const { origin, scale } = projectionOf(drawing);
  return Array.from({ length: values.length / 4 }, (_, point) => ({
    x: origin + (values[point * 4] ?? 0) * scale,
    min: values[point * 4 + 1] ?? 0,
    max: values[point * 4 + 2] ?? 0,
    last: values[point * 4 + 3] ?? 0,
  }));
}
