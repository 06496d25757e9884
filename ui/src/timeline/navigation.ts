// Ways to a place on the timeline, from any page. They run in turn, so that quick keys lose no step.
import { batch } from "@preact/signals";
import { ask, type Place, type Query, type Span } from "../api";
import { report, sourceIdIn, tracksBySource } from "../profile";
import { hidden, page, pinned, query, scroll } from "../state";
import {
  boxOf,
  fit,
  listTop,
  nsPerPixel,
  pinnedScroll,
  pinnedTop,
  setView,
  size,
  view,
  visitedSource,
  yOf,
  type Box,
} from "./geometry";
import { rowsNearby } from "./drawings";
import { passesFilter, rowFor, setFilter, setOpen } from "./rows";
import { findMatch } from "./search";
import { isDrawerOpen, pickedLink, select, settledDetails, type Direction } from "./selection";
import { ancestors, descendants, deviceKey, findNode, rankKey } from "./tree";

let queue = Promise.resolve();

function inTurn(work: () => Promise<void>): void {
  queue = queue.then(work).catch(report);
}

/** The drawer or the page may just have appeared, and the canvas learns its size a frame later. */
async function layoutSettles(): Promise<void> {
  await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
}

/** Ranks near the screen load and grow, which pushes the target away. So it is aimed at until they have. */
async function keepAiming(aim: () => void): Promise<void> {
  const MOST_ROUNDS = 8;
  for (let round = 0; round < MOST_ROUNDS; round++) {
    await layoutSettles();
    aim();
    const loading = rowsNearby.value.filter((row) => row.node.role === "loading");
    if (loading.length === 0) return;
    await Promise.all(loading.map((row) => tracksBySource.load(row.node.source.id)));
  }
}

/** Unfolds, unhides and unfilters whatever keeps the row from being listed. */
async function uncover(key: string): Promise<void> {
  visitedSource.value = sourceIdIn(key);
  await tracksBySource.load(sourceIdIn(key));
  const node = findNode(key);
  if (!node || pinned.value.includes(key)) return;
  batch(() => {
    const path = [...ancestors(node), node];
    if (!passesFilter(node)) setFilter("");
    setOpen(node.track ? ancestors(node) : path, true);
    hidden.value = hidden.value.filter((one) => !path.some((step) => step.key === one));
  });
}

function scrollIntoView(box: Box | undefined): void {
  if (!box) return;
  const [top, bottom] = box.row.isPinned
    ? [pinnedTop.value, listTop.value]
    : [listTop.value, size.value.height];
  if (box.y >= top && box.y + box.height <= bottom) return;
  const middle = box.row.top + (box.y - yOf(box.row)) + box.height / 2;
  (box.row.isPinned ? pinnedScroll : scroll).value = Math.max(0, middle - (bottom - top) / 2);
}

export function centre({ start, end }: Span): void {
  const half = (view.value.end - view.value.start) / 2;
  setView({ start: (start + end) / 2 - half, end: (start + end) / 2 + half });
}

function bringIntoView(place: Place, how: "pan" | "zoom"): void {
  const LEGIBLE_PIXELS = 12;
  const pixels = (place.end - place.start) / nsPerPixel.value;
  if (how === "zoom" && pixels > 0 && (pixels < LEGIBLE_PIXELS || pixels > size.value.width))
    fit(place, pixels < LEGIBLE_PIXELS ? 0.15 : 0.8);
  else if (place.end < view.value.start || place.start > view.value.end) centre(place);
  else if (pixels < size.value.width && (place.start < view.value.start || place.end > view.value.end))
    centre(place);
}

async function showSlice(id: number | null | undefined, how: "stay" | "pan" | "zoom"): Promise<void> {
  if (id === null || id === undefined) return;
  select({ id });
  const slice = await settledDetails();
  if (!slice) return;
  page.value = "timeline";
  await uncover(slice.place.track);
  await layoutSettles();
  if (how !== "stay" && !slice.isOutlier) bringIntoView(slice.place, how);
  await keepAiming(() => {
    scrollIntoView(boxOf(slice.place));
  });
}

export function goToSlice(id: number, how: "pan" | "zoom" = "zoom"): void {
  isDrawerOpen.value = true;
  inTurn(() => showSlice(id, how));
}

export function selectPiece(piece: Query): void {
  isDrawerOpen.value = true;
  inTurn(async () => {
    await showSlice((await ask("piece", piece)).id, "stay");
  });
}

/** Also searches for the name, so that its other runs stand out. */
export function goToNamed(name: string, id: number): void {
  query.value = name && `"${name}"`;
  goToSlice(id);
}

export function goToLongestNamed(name: string): void {
  query.value = `"${name}"`;
  inTurn(async () => {
    await showSlice((await findMatch("longest"))?.id, "zoom");
  });
}

export function goToMatch(direction: Direction): void {
  inTurn(async () => {
    if (query.value) await showSlice((await findMatch(direction))?.id, "zoom");
  });
}

export function goToNeighbour(side: "before" | "after"): void {
  inTurn(async () => {
    await showSlice((await settledDetails())?.[side], "pan");
  });
}

export function followLink(direction: Direction): void {
  inTurn(async () => {
    const link = (await settledDetails()) && pickedLink(direction);
    await showSlice((direction === "back" ? link?.from : link?.to)?.id, "pan");
  });
}

export function scrollToSelection(): void {
  inTurn(async () => {
    const slice = await settledDetails();
    if (slice) await showSlice(slice.place.id, "stay");
  });
}

/** A search left over would dim what is being shown. */
async function showRow(key: string): Promise<void> {
  page.value = "timeline";
  query.value = "";
  await uncover(key);
  await keepAiming(() => {
    const row = rowFor(key);
    const rank = rowFor(rankKey(sourceIdIn(key)));
    if (!row || !rank || row.isPinned) return;
    // With its rank's name above it, if both fit.
    const ROOM_BELOW = 150;
    scroll.value = Math.max(rank.top, row.top + ROOM_BELOW - (size.value.height - listTop.value));
  });
}

export function goToSource(source: number, span?: Span, device?: number): void {
  inTurn(async () => {
    select();
    await showRow(device === undefined ? rankKey(source) : deviceKey(source, device));
    if (span) fit(span, 0.95);
  });
}

/** Selects the longest stretch of one of a device's `Parts`. */
export function goToLongestStretch(source: number, device: number, part: number): void {
  inTurn(async () => {
    const span = await ask("longest", { source, device, part });
    const first = deviceKey(source, device);
    await uncover(first);
    const node = findNode(first);
    const streams = node ? [...descendants(node)].filter((one) => one.track) : [];
    const tracks = [first, ...streams.map((one) => one.key)];
    select(span.end > span.start ? { area: { ...span, tracks } } : {});
    isDrawerOpen.value = true;
    await showRow(first);
    if (span.end > span.start) fit(span, 0.4);
  });
}
