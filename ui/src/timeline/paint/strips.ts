import { packed } from "../../colours";
import { ink } from "../../theme";
import type { Drawing } from "../drawings";
import { contextOf, snap, type Context } from "./canvas";

const STRIP_PIXELS = 36;
const OPAQUE = 0xff000000;

/** For each bucket, the heights of its parts from the bottom up, where 1 is the whole strip. */
function stacksOf(key: string, drawing: Drawing): (bucket: number, part: number) => number {
  if (key.startsWith("d")) {
    const shares = new Uint8Array(drawing.records);
    return (bucket, part) => (shares[bucket * 4 + part] ?? 0) / 255;
  }
  const counts = new Uint32Array(drawing.records);
  const most = counts.reduce((a, b) => Math.max(a, b), 1);
  return (bucket, part) => (part === 0 ? Math.sqrt((counts[bucket] ?? 0) / most) : 0);
}

function render(key: string, drawing: Drawing, colours: string[]): HTMLCanvasElement {
  const { buckets } = drawing.window;
  const image = new ImageData(buckets, STRIP_PIXELS);
  const pixels = new Uint32Array(image.data.buffer);
  const heightOf = stacksOf(key, drawing);
  const palette = colours.map((colour) => packed(colour) | OPAQUE);
  for (let bucket = 0; bucket < buckets; bucket++) {
    let stacked = 0;
    let line = 0;
    for (let part = 0; part < palette.length; part++) {
      const share = heightOf(bucket, part);
      stacked += share;
      const end =
        share === 0 ? line : Math.min(STRIP_PIXELS, Math.max(line + 1, Math.round(stacked * STRIP_PIXELS)));
      for (; line < end; line++) pixels[(STRIP_PIXELS - 1 - line) * buckets + bucket] = palette[part] ?? 0;
    }
  }
  const canvas = Object.assign(document.createElement("canvas"), { width: buckets, height: STRIP_PIXELS });
  contextOf(canvas).putImageData(image, 0, 0);
  return canvas;
}

const rendered = new WeakMap<Drawing, { colours: string[]; canvas: HTMLCanvasElement }>();

/** A device's time, or a host's activity. */
export function paintStrip(
  context: Context,
  key: string,
  drawing: Drawing,
  { origin, scale }: { origin: number; scale: number },
  top: number,
  height: number,
): void {
  const colours = ink.value.parts;
  let image = rendered.get(drawing);
  if (image?.colours !== colours)
    rendered.set(drawing, (image = { colours, canvas: render(key, drawing, colours) }));
  // Only the buckets on the screen: an old drawing can be stretched beyond what a canvas can place.
  const first = Math.max(0, Math.floor(-origin / scale));
  const count = Math.min(drawing.window.buckets, Math.ceil((context.canvas.width - origin) / scale)) - first;
  if (count > 0)
    context.drawImage(
      image.canvas,
      first,
      0,
      count,
      STRIP_PIXELS,
      origin + first * scale,
      snap(top),
      count * scale,
      snap(height),
    );
}
