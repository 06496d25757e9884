// What is known about the open profile.
import { computed, signal } from "@preact/signals";
import { ask, messageOf, type Layout, type Source, type SourceTracks, type Span, type Step } from "./api";

export const layout = signal<Layout>({ sources: [], startsAreAligned: false });

/** The latest failure of something that has no place of its own to show it. */
export const trouble = signal("");

export function report(error: unknown): void {
  trouble.value = messageOf(error);
}

export const sources = computed(() =>
  layout.value.sources.toSorted((a, b) => a.rank - b.rank || a.id - b.id),
);

const sourcesById = computed(() => new Map(layout.value.sources.map((source) => [source.id, source])));

export function sourceOf(id: number): Source | undefined {
  return sourcesById.value.get(id);
}

/** Every row's key is a letter, its source's id, and perhaps more after a dot. */
export function sourceIdIn(key: string): number {
  return parseInt(key.slice(1));
}

/** Of a track, a lane or a device. */
export function numberIn(key: string): string {
  return key.slice(key.indexOf(".") + 1);
}

export function rankTitle(id: number): string {
  const source = sourceOf(id);
  if (source?.isMachine) return source.label.replace("machine", "Machine");
  return source ? `Rank ${String(source.rank)}${source.label && ` (${source.label})`}` : "";
}

export const bounds = computed<Span>(() => {
  const start = sources.value.reduce((least, source) => Math.min(least, source.start), Infinity);
  const end = sources.value.reduce((most, source) => Math.max(most, source.end), -Infinity);
  return start <= end ? { start, end: Math.max(end, start + 1) } : { start: 0, end: 1 };
});

/** Answers about single sources, each asked for once. */
class PerSource<T> {
  readonly loaded = signal<ReadonlyMap<number, T>>(new Map());
  private readonly asked = new Map<number, Promise<void>>();

  constructor(private readonly fetchOne: (source: number) => Promise<T>) {}

  load(source: number): Promise<void> {
    let asking = this.asked.get(source);
    asking ??= this.fetchOne(source).then(
      (answer) => {
        this.loaded.value = new Map(this.loaded.value).set(source, answer);
      },
      (error: unknown) => {
        this.asked.delete(source);
        report(error);
      },
    );
    this.asked.set(source, asking);
    return asking;
  }
}

export const tracksBySource = new PerSource<SourceTracks>((source) => ask("tracks", { source }));
export const stepsBySource = new PerSource<Step[]>((source) => ask("steps", { source }));

/** Drawing more than its outline would read its whole profile. */
export function isUnread(source: Source): boolean {
  return source.isSummarised && !tracksBySource.loaded.value.has(source.id);
}
