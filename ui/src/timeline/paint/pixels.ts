// Dense pictures are written as pixels: a hundred thousand calls to fillRect would not fit in a frame.
import { size } from "../geometry";
import { contextOf, snap, type Context } from "./canvas";

const scratch = contextOf(document.createElement("canvas"));
let image = new ImageData(1, 1);

/** `write` gets blank lines as wide as the canvas, which are then stretched from `top` over `height`. */
export function paintPixels(
  context: Context,
  lines: number,
  top: number,
  height: number,
  write: (pixels: Uint32Array, columns: number) => void,
): void {
  const columns = context.canvas.width;
  if (image.width !== columns || image.height < lines) {
    image = new ImageData(columns, Math.max(lines, 24));
    Object.assign(scratch.canvas, { width: columns, height: image.height });
  }
  write(new Uint32Array(image.data.buffer, 0, columns * lines).fill(0), columns);
  scratch.putImageData(image, 0, 0, 0, 0, columns, lines);
  context.drawImage(
    scratch.canvas,
    0,
    0,
    columns,
    lines,
    0,
    snap(top),
    columns / size.value.ratio,
    snap(top + height) - snap(top),
  );
}
