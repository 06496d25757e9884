import { size } from "../geometry";

export type Context = CanvasRenderingContext2D;

export function contextOf(canvas: HTMLCanvasElement, alpha = true): Context {
  const context = canvas.getContext("2d", { alpha });
  if (!context) throw new Error("this browser cannot draw on a canvas.");
  return context;
}

/** On the edge of a device pixel, so that lines are sharp. */
export function snap(css: number): number {
  const { ratio } = size.value;
  return Math.round(css * ratio) / ratio;
}

export function fill(
  context: Context,
  colour: string,
  x: number,
  y: number,
  width: number,
  height: number,
  alpha = 1,
): void {
  context.fillStyle = colour;
  context.globalAlpha = alpha;
  context.fillRect(snap(x), snap(y), snap(x + width) - snap(x), snap(y + height) - snap(y));
  context.globalAlpha = 1;
}

export function within(context: Context, top: number, bottom: number, paint: () => void): void {
  context.save();
  context.beginPath();
  context.rect(0, snap(top), context.canvas.width, snap(bottom) - snap(top));
  context.clip();
  paint();
  context.restore();
}

const characterWidths = new Map<string, number>();

/** As much of the text as fits. Measuring whole strings would cost more than all the rest of a frame. */
export function cropped(context: Context, text: string, room: number): string {
  const ELLIPSIS_WIDTH = 10;
  let used = 0;
  let length = 0;
  let lengthWithEllipsis = 0;
  for (const character of text) {
    const width = characterWidths.get(character) ?? context.measureText(character).width;
    characterWidths.set(character, width);
    used += width;
    length += character.length;
    if (used > room) return lengthWithEllipsis < 2 ? "" : `${text.slice(0, lengthWithEllipsis)}…`;
    if (used <= room - ELLIPSIS_WIDTH) lengthWithEllipsis = length;
  }
  return text;
}

/** Text on a patch of colour, from `x` on and centred on `y`. */
export function badge(
  context: Context,
  text: string,
  x: number,
  y: number,
  colour: string,
  background: string,
  alpha = 1,
): void {
  fill(context, background, x, y - 7, context.measureText(text).width + 8, 14, alpha);
  context.fillStyle = colour;
  context.fillText(text, x + 4, y + 0.5);
}
