import { packed } from "../../colours";
import { ink } from "../../theme";
import type { Drawing } from "../drawings";
import { size } from "../geometry";
import type { Context } from "./canvas";
import { paintPixels } from "./pixels";

const OPAQUE = 0xff000000;
const PARTS = 4;

/** For each bucket, the heights of its four parts, of 255. A host's activity is all the first part. */
function sharesOf(key: string, drawing: Drawing): Uint8Array {
  if (!key.startsWith("a")) return new Uint8Array(drawing.records);
  const counts = new Uint32Array(drawing.records);
  const most = counts.reduce((a, b) => Math.max(a, b), 1);
  return new Uint8Array(counts.map((count) => Math.ceil(255 * Math.sqrt(count / most))).buffer);
}

/** A device's time, or a host's activity. */
export function paintStrip(
  context: Context,
  key: string,
  drawing: Drawing,
  { origin, scale }: { origin: number; scale: number },
  top: number,
  height: number,
): void {
  const shares = sharesOf(key, drawing);
  const palette = ink.value.parts.map((colour) => packed(colour) | OPAQUE);
  const lines = Math.max(1, Math.round(height));
  const bucketsPerColumn = 1 / (scale * size.value.ratio);
  paintPixels(context, lines, top, height, (pixels, columns) => {
    for (let column = 0; column < columns; column++) {
      const bucket = Math.floor((column + 0.5) * bucketsPerColumn - origin / scale);
      if (bucket < 0 || bucket >= drawing.window.buckets) continue;
      let stacked = 0;
      let line = 0;
      for (let part = 0; part < PARTS; part++) {
        const share = shares[bucket * PARTS + part] ?? 0;
        if (share === 0) continue;
        stacked += share;
        // What is there at all gets a line.
        const end = Math.min(lines, Math.max(line + 1, ((stacked * lines) / 255 + 0.5) | 0));
        const colour = palette[part] ?? 0;
        for (; line < end; line++) pixels[(lines - 1 - line) * columns + column] = colour;
      }
    }
  });
}
