import { SLICE_TEXT } from "../../colours";
import { ink } from "../../theme";
import type { Drawing } from "../drawings";
import { size, yOf } from "../geometry";
import { forEachPiece } from "../records";
import { LEVEL_HEIGHT, levelHeight, ROW_PADDING, type Row } from "../rows";
import { cropped, fill, type Context } from "./canvas";
import { paintPixels } from "./pixels";

const NARROWEST_LABELLED = 24;
const DIMMED_ALPHA = 48;

/** Each level is one line of pixels. */
export function paintSlices(context: Context, row: Row, drawing: Drawing): void {
  const { width, height: canvasHeight } = size.value;
  const height = levelHeight(row);
  const top = yOf(row) + ROW_PADDING;
  const first = Math.max(0, Math.floor(-top / height));
  const end = Math.min(drawing.levelEnds.length, Math.ceil((canvasHeight - top) / height));
  if (first >= end) return;

  const ratio = size.value.ratio;
  const labels: { text: string; x: number; y: number; matches: boolean }[] = [];
  const writeLevel = (pixels: Uint32Array, columns: number, level: number): void => {
    const line = (level - first) * columns;
    forEachPiece(drawing, level, width, ({ left, right, fill: busy, name }) => {
      const from = Math.max(0, Math.min(columns - 1, Math.round(left * ratio)));
      let to = Math.min(columns, Math.max(from + Math.round(ratio), from + 1, Math.round(right * ratio)));
      // A gap tells a slice from the next of the same colour.
      if (to - from > 4 && right < width) to--;
      // What fills little of its pixels is fainter, so that a nearly idle track does not look solid.
      const covered = right - left > 3 && busy > 0.5 ? 1 : busy;
      const alpha = name.matches ? (drawing.pattern ? 255 : 165 + Math.round(90 * covered)) : DIMMED_ALPHA;
      const pixel = (name.pixel | (alpha << 24)) >>> 0;
      for (let at = line + from; at < line + to; at++) {
        if ((pixels[at] ?? 0) >>> 24 <= alpha) pixels[at] = pixel;
      }
      const room = (to - from) / ratio;
      if (height === LEVEL_HEIGHT && room >= NARROWEST_LABELLED) {
        labels.push({
          text: cropped(context, name.label, room - 7),
          x: from / ratio + 4,
          y: top + (level + 0.5) * height,
          matches: name.matches,
        });
      }
    });
  };
  paintPixels(context, end - first, top + first * height, (end - first) * height, (pixels, columns) => {
    for (let level = first; level < end; level++) writeLevel(pixels, columns, level);
  });

  for (let level = first; level < end && height > 3; level++)
    fill(context, ink.value.surface, 0, top + (level + 1) * height - 1, width, 1);
  for (const { text, x, y, matches } of labels) {
    context.fillStyle = matches ? SLICE_TEXT : ink.value.muted;
    context.fillText(text, x, y);
  }
}
