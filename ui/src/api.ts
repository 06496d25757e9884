// The server's answers. Times are nanoseconds from the timeline's zero; a Unix time comes only as text.

export interface Span {
  start: number;
  end: number;
}

/** Nanoseconds of compute, exposed communication, exposed copy and idle. */
export type Parts = [number, number, number, number];

/** In place of a device number. */
export const HOST = -1;

export interface Status {
  title: string;
  isReady: boolean;
  hasComparison: boolean;
  hasTensors: boolean;
  hasLinks: boolean;
  hasHang: boolean;
  hasMemory: boolean;
  hasSnapshots: boolean;
  /** Those whose events the server holds. */
  ranksRead: number;
  failure: string;
  done: number;
  total: number;
}

export interface Source extends Span {
  id: number;
  rank: number;
  label: string;
  /** A recording's counters, which belong to every rank on that machine. */
  isMachine: boolean;
  /** Given as a summary. Its profile is read when its tracks are first asked for. */
  isSummarised: boolean;
  path: string;
  format: string;
  /** Why it may lack events. Empty if it is whole. */
  damage: string;
  slices: number;
  lanes: number;
  steps: number;
  zero: string;
  /** How far its clock was found to be ahead. The timeline takes that off. */
  clockOffset: number;
  devices: number[];
}

export interface Layout {
  sources: Source[];
  startsAreAligned: boolean;
}

export interface Member {
  key: string;
  device: number;
  group: string;
  name: string;
}

export interface Track extends Member {
  slices: number;
  levels: number;
  hasOperators: boolean;
}

export interface Lane extends Member, Span {
  unit: string;
  min: number;
  max: number;
}

export interface SourceTracks {
  tracks: Track[];
  lanes: Lane[];
  hardware: Partial<Record<string, string>>;
}

export interface Step extends Span {
  number: string;
}

export interface Overview {
  findings: {
    kind: string;
    cost: number;
    /** What a step would gain. */
    gain: number | null;
    message: string;
    advice: string;
  }[];
  devices: { source: number; device: number; hasSiblings: boolean; hardware: string; parts: Parts }[];
  steps: (Step & { source: number; shortest: number })[];
  kernels: {
    name: string;
    longest: number | null;
    label: string;
    kind: string;
    count: number;
    total: number;
  }[];
  kernelTotal: number;
  stepTime: number;
  unprofiledStepTime: number | null;
  stepParts: Parts | null;
  /** Sentences about the step time. One that gives a figure, such as MFU, has it apart too. */
  headlines: { text: string; name: string; figure: string; note: string }[];
  problems: { kind: string; text: string; source: number | null }[];
}

export interface Evidence extends Span {
  kind: string;
  source: number;
  /** Selected in place of the span. */
  slice: number | null;
  /** The keys of the rows that matter. */
  rows: string[];
  caption: string;
}

export interface StepHeat {
  cells: (Step & { row: number; column: number; value: number; source: number; device: number })[];
  devicesInColumn: number;
  stepsInRow: number;
}

export interface Heat {
  /** From 0 to 1, which is best. */
  level: number;
  isFlagged: boolean;
}

/** Places run from 0 to 1, from the bottom left. */
export interface Plot {
  xTitle: string;
  yTitle: string;
  sorts: string[];
  xTicks: { place: number; text: string }[];
  yTicks: { place: number; text: string }[];
  curves: { corners: [number, number][]; label: string }[];
  points: { x: number; y: number; size: number; line: number; sort: number }[];
}

/** A part of the report, as the command line shows it. */
export interface Section {
  title: string;
  remark: string;
  headings: string[];
  textColumns: number;
  lines: { cells: string[]; share: number | null; slice: number | null; heat: (Heat | null)[] }[];
  items: { lead: string; text: string; detail: string; evidence: string }[];
  plot: Plot | null;
  /** The SQL table that has all of it. */
  table: string;
}

export interface RankLink {
  from: number;
  to: number;
  transport: string;
  bytes: number;
  time: number;
}

export interface FlameBox {
  id: number;
  depth: number;
  start: number;
  total: number;
  calls: number;
  name: string;
  kind: string;
  slice: number;
}

export interface ComparedTensors {
  verdict: string;
  count: number;
  /** What was not compared, and why. */
  sections: Section[];
  /** The row of the first divergence. */
  first: number | null;
  /** An infinite error is null. */
  points: { row: number; title: string; error: number | null; tolerance: number; differs: boolean }[];
}

export interface TensorCloseup {
  title: string;
  type: string;
  figures: [name: string, value: string][];
  values: { low: string; high: string; test: number[]; reference: number[]; worst: string[][] } | null;
}

export interface Place extends Span {
  id: number;
  label: string;
  kind: string;
  track: string;
  level: number;
}

export interface Link {
  from: Place;
  to: Place;
  kind: string;
}

export interface SliceDetails {
  place: Place;
  name: string;
  category: string;

  ts: string;
  dur: string;
  self: number;
  isOutlier: boolean;
  before: number | null;
  after: number | null;
  args: [string, string][];
  stack: Place[];
  links: Link[];
  linksAreCutShort: boolean;
}

/** A slice, or several that share a pixel. `id` and `length` are the longest's. */
export interface PieceDetails {
  id: number;
  length: number;
  count: number;
  busy: number;
}

export interface Match {
  id: number | null;
  position: number;
  total: number;
}

export type Figure = "count" | "total" | "self" | "mean" | "median" | "p99" | "min" | "max";

export type Bin = [lowest: number, highest: number, count: number];

export interface NameRow extends Record<Figure, number> {
  name: string;
  label: string;
  kind: string;
  longest: number;
  histogram?: Bin[];
}

export interface NameList {
  rows: NameRow[];
  matches: number;
  total: number;
  self: number;
}

export interface RangeStatistics {
  names: NameRow[];
  nameCount: number;
  slices: number;
  lanes: (Member & Record<"count" | "min" | "mean" | "max" | "last", number> & { unit: string })[];
  /** Null if there are too many to draw. */
  links: Link[] | null;
  devices: { key: string; parts: Parts }[];
}

export interface TableSchema {
  name: string;
  description: string;
  columns: { name: string; description: string }[];
}

export interface SqlResult {
  columns: { name: string; isNumeric: boolean; isSliceId: boolean }[];
  rows: (string | null)[][];
  isCutShort: boolean;
}

/** Ranks that are in the same call of a hung job. `waitsFor` has the places of other boxes. */
export interface WaitBox {
  ranks: string;
  role: string;
  isAtFault: boolean;
  distance: number;
  call: string;
  group: string;
  site: string;
  waitsFor: number[];
}

export interface CallMatrix {
  columns: { call: string; group: string; groupName: string; detail: string }[];
  rows: { ranks: string; role: string; isAtFault: boolean; cells: string[] }[];
  rowCount: number;
}

/** A moment is a number of the allocator's events that have happened. */
export interface MemoryUse {
  devices: string[];
  device: number;
  moments: number;
  peak: number;
  failure: number | null;
  sections: Section[];
}

export interface MemoryChart {
  first: number;
  last: number;
  names: string[];
  /** Each is its moment with most in use. `time` counts from the first event. */
  columns: { moment: number; time: number | null; reserved: number | null; bytes: number[] }[];
}

export interface MemoryMoment {
  inUse: number;
  stackCount: number;
  stacks: {
    holder: string;
    category: string;
    band: number;
    blocks: number;
    bytes: number;
    frames: { text: string; isModelCode: boolean }[];
  }[];
  segmentCount: number;
  segments: {
    bytes: number;
    free: number;
    largestFree: number;
    stream: number;
    isPrivate: boolean;
    pieces: [offset: number, bytes: number, band: number][];
  }[];
}

interface Answers {
  status: Status;
  layout: Layout;
  overview: Overview;
  evidence: Evidence;
  heat: StepHeat;
  tensors: ComparedTensors;
  tensor: TensorCloseup;
  analysis: { tabs: { key: string; title: string; sections: Section[] }[]; links: RankLink[] };
  flame: { boxes: FlameBox[]; above: { id: number; name: string }[]; total: number };
  links: { title: string; sections: Section[] };
  comparison: { verdict: string; sections: Section[] };
  "what-if": { verdict: string; sections: Section[] };
  "critical-path": { tracks: { track: string; spans: Span[] }[]; isKnown: boolean };
  hang: { sections: Section[]; boxes: WaitBox[]; boxCount: number; matrix: CallMatrix };
  memory: MemoryUse;
  "memory-chart": MemoryChart;
  "memory-moment": MemoryMoment;
  tracks: SourceTracks;
  steps: Step[];
  longest: Span;
  piece: PieceDetails;
  slice: SliceDetails;
  search: Match;
  range: RangeStatistics;
  names: NameList;
  schema: TableSchema[];
  sql: SqlResult;
}

export type Route = keyof Answers;
export type Answer<R extends Route> = Answers[R];
export type Query = Record<string, string | number>;

export interface Options {
  body?: string;
  signal?: AbortSignal;
}

const GONE = "The server does not answer. Start `accelscope view` again and open the address that it prints.";

/** The address is relative, so it carries the token that the page was opened with. */
export async function request(
  route: Route | "viewport",
  query: Query,
  options: Options = {},
): Promise<Response> {
  const parameters = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, String(value)]));
  const method = options.body === undefined ? "GET" : "POST";
  const response = await fetch(`api/${route}?${parameters.toString()}`, { method, ...options }).catch(
    (error: unknown) => {
      throw options.signal?.aborted ? error : new Error(GONE);
    },
  );
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function ask<R extends Route>(
  route: R,
  query: Query = {},
  options: Options = {},
): Promise<Answer<R>> {
  return (await (await request(route, query, options)).json()) as Answer<R>;
}

export async function downloadCsv(file: string, route: Route, query: Query, options: Options): Promise<void> {
  const text = await (await request(route, { ...query, format: "csv" }, options)).arrayBuffer();
  const link = document.createElement("a");
  // Without a byte-order mark, Excel reads UTF-8 as the local code page.
  link.href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  link.download = file;
  link.click();
  URL.revokeObjectURL(link.href);
}

export function messageOf(error: unknown): string {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1);
}
