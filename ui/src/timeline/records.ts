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
  /** How much of it is busy, from 0 to 1. */
  fill: number;
  /** Its place on its level. */
  number: number;
  name: Name;
}

/** The same object is passed each time, so a caller that keeps one must copy it. */
export function forEachPiece(
  drawing: Drawing,
  level: number,
  width: number,
  visit: (piece: Piece) => void,
): void {
  const ends = new Uint16Array(drawing.records);
  const words = new Uint32Array(drawing.records);
  const { origin, scale } = projectionOf(drawing);
  const perTick = scale / drawing.ticks;
  const piece = {} as Piece;
  const [first, end] = [drawing.levelEnds[level - 1] ?? 0, drawing.levelEnds[level] ?? 0];
  for (let at = first; at < end; at++) {
    piece.left = origin + (ends[4 * at] ?? 0) * perTick;
    piece.right = origin + (ends[4 * at + 1] ?? 0) * perTick;
    const word = words[2 * at + 1] ?? 0;
    const name = drawing.names[word >>> 8];
    if (piece.left >= width) return;
    if (piece.right < 0 || !name) continue;
    piece.fill = (word & 0xff) / 255;
    piece.number = at - first;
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
