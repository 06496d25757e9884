// Fetches what the rows on the screen need. Old drawings are shown, stretched, until new ones arrive.
import { computed, effect, signal } from "@preact/signals";
import { request, type Query, type Span } from "../api";
import { pixelOf } from "../colours";
import { isUnread, report, sourceIdIn, sourceOf, stepsBySource, tracksBySource } from "../profile";
import { area, pinned } from "../state";
import { extent, leadingSource, listedRowsNear, size, view } from "./geometry";
import { isOpen, pinnedRows, setOpen, summaryKeys } from "./rows";
import { activePattern } from "./search";
import { details } from "./selection";
import { findNode, rankKey } from "./tree";

export interface Buckets {
  start: number;
  step: number;
  buckets: number;
}

export interface Name {
  label: string;
  kind: string;
  matches: boolean;
  pixel: number;
}

/** One track's part of an answer. src/server/viewport_route.cpp describes the records. */
export interface Drawing {
  window: Buckets;
  pattern: string;
  records: ArrayBuffer;
  names: Name[];
  levelEnds: number[];
  ticks: number;
}

interface Head {
  offset: number;
  bytes: number;
  names?: [label: string, kind: string, matches: boolean][];
  levelEnds?: number[];
  ticks?: number;
}

const MOST_TRACKS_AT_ONCE = 200;

/** Steps are powers of two and edges their multiples, so that a picture does not shimmer as it pans. */
function bucketsOver({ start, end }: Span, pixels: number, margin: number): Buckets {
  const step = 2 ** Math.max(0, Math.ceil(Math.log2((end - start) / pixels)));
  const first = Math.floor((start - (end - start) * margin) / step);
  return { start: first * step, step, buckets: Math.ceil((end + (end - start) * margin) / step) - first };
}

/** A number as large as a window's start can be would print rounded. */
export function queryOf(window: Buckets): Query {
  return { ...window, start: BigInt(window.start).toString() };
}

async function fetchDrawings(keys: string[], window: Buckets, pattern: string): Promise<[string, Drawing][]> {
  const query = { ...queryOf(window), tracks: keys.join(",") };
  const bytes = await (await request("viewport", query, { body: pattern || undefined })).arrayBuffer();
  const base = 4 + new DataView(bytes).getUint32(0, true);
  const heads = JSON.parse(new TextDecoder().decode(bytes.slice(4, base))) as Head[];
  return heads.map(({ offset, bytes: length, names = [], levelEnds = [], ticks = 1 }, at) => [
    keys[at] ?? "",
    {
      window,
      pattern,
      records: bytes.slice(base + offset, base + offset + length),
      names: names.map(([label, kind, matches]) => ({
        label,
        kind,
        matches,
        pixel: pixelOf(label, kind),
      })),
      levelEnds,
      ticks,
    },
  ]);
}

/** Drawings of some tracks over one span, with one request at a time, so that a slow link skips frames. */
class Feed {
  readonly drawings = signal<ReadonlyMap<string, Drawing>>(new Map());
  private readonly isAsking = signal(false);

  readonly stale = computed(() => {
    const { keys, span, pattern } = this.wants();
    const { step } = bucketsOver(span, size.value.width, 0);
    return [...new Set(keys)].filter((key) => {
      const drawing = this.drawings.value.get(key);
      const covers = (window: Buckets): boolean =>
        window.start <= span.start && window.start + window.step * window.buckets >= span.end;
      return (
        drawing?.window.step !== step ||
        !covers(drawing.window) ||
        (key.startsWith("s") && drawing.pattern !== pattern)
      );
    });
  });

  constructor(
    private readonly wants: () => { keys: string[]; span: Span; margin: number; pattern: string },
  ) {}

  update(): void {
    if (this.stale.value.length === 0 || this.isAsking.value) return;
    const RETRY_MS = 3000;
    const { span, margin, pattern } = this.wants();
    this.isAsking.value = true;
    fetchDrawings(
      this.stale.value.slice(0, MOST_TRACKS_AT_ONCE),
      bucketsOver(span, size.value.width, margin),
      pattern,
    ).then(
      (fresh) => {
        const wanted = new Set(this.wants().keys);
        this.drawings.value = new Map([...this.drawings.value, ...fresh].filter(([key]) => wanted.has(key)));
        this.isAsking.value = false;
      },
      (error: unknown) => {
        report(error);
        setTimeout(() => (this.isAsking.value = false), RETRY_MS);
      },
    );
  }
}

export const rowsNearby = computed(() => [...pinnedRows.value, ...listedRowsNear(size.value.height / 2)]);

export const trackFeed = new Feed(() => ({
  keys: rowsNearby.value.flatMap((row) => row.drawings),
  span: view.value,
  margin: 0.25,
  pattern: activePattern.value,
}));

export const minimapKey = computed(
  () => leadingSource.value && summaryKeys({ source: leadingSource.value })[0],
);

export const minimapFeed = new Feed(() => ({
  keys: minimapKey.value ? [minimapKey.value] : [],
  span: extent.value,
  margin: 0,
  pattern: "",
}));

export const isBusy = computed(
  () =>
    trackFeed.stale.value.length + minimapFeed.stale.value.length > 0 ||
    rowsNearby.value.some((row) => row.node.role === "loading"),
);

/** The profile behind a summary can be gone, and its rank must not wait for ever. */
async function loadOrFold(source: number): Promise<void> {
  await tracksBySource.load(source);
  const rank = findNode(rankKey(source));
  if (rank && isUnread(rank.source) && isOpen(rank)) setOpen([rank], false);
}

/** Returns a function that stops it. */
export function keepDrawingsFresh(): () => void {
  return effect(() => {
    trackFeed.update();
    minimapFeed.update();
    const waiting = rowsNearby.value.filter((row) => row.node.role === "loading").map((row) => row.node.key);
    const lanesInArea = area.value?.tracks.filter((key) => key.startsWith("c")) ?? [];
    for (const source of [
      ...waiting,
      ...pinned.value,
      ...(details.value ? [details.value.place.track] : []),
      ...lanesInArea,
    ].map(sourceIdIn)) {
      if (sourceOf(source)) void loadOrFold(source);
    }
    const leading = leadingSource.value;
    if (leading?.steps && !isUnread(leading) && minimapFeed.stale.value.length === 0)
      void stepsBySource.load(leading.id);
  });
}
