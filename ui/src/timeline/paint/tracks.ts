import { ink } from "../../theme";
import { trackFeed } from "../drawings";
import { listTop, pinnedTop, size, visibleRows, xOf, yOf } from "../geometry";
import { projectionOf } from "../records";
import { pinnedRows, ROW_PADDING, type Row } from "../rows";
import { fill, within, type Context } from "./canvas";
import { paintCounter } from "./counters";
import { paintRulers, ticks } from "./rulers";
import { paintSlices } from "./slices";
import { paintStrip } from "./strips";

function paintRow(context: Context, row: Row): void {
  const { track, lane, role } = row.node;
  const top = yOf(row);
  if (role === "rank") fill(context, ink.value.raised, 0, top, size.value.width, row.height);
  for (const ns of ticks.value.times) fill(context, ink.value.line, xOf(ns), top, 1, row.height, 0.55);
  fill(context, ink.value.line, 0, top + row.height - 1, size.value.width, 1, 0.7);
  row.drawings.forEach((key, at) => {
    const drawing = trackFeed.drawings.value.get(key);
    const share = (row.height - 2 * ROW_PADDING) / row.drawings.length;
    if (!drawing) return;
    if (track) paintSlices(context, row, drawing);
    else if (lane) paintCounter(context, row, lane, drawing);
    else paintStrip(context, key, drawing, projectionOf(drawing), top + ROW_PADDING + at * share, share - 1);
  });
}

export function paintTracks(context: Context): void {
  const { width, height } = size.value;
  fill(context, ink.value.surface, 0, 0, width + 1, height + 1);
  within(context, listTop.value, height, () => {
    for (const row of visibleRows.value) paintRow(context, row);
  });
  within(context, pinnedTop.value, listTop.value, () => {
    for (const row of pinnedRows.value) paintRow(context, row);
    fill(context, ink.value.muted, 0, listTop.value - 1, width, 1);
  });
  paintRulers(context);
}
