// What the timeline was opened to show: a finding, or one name in both of two runs.
import { effect, signal } from "@preact/signals";
import { ask, type Evidence, type Place, type SliceDetails } from "../api";
import { duration } from "../format";
import { report, sourceIdIn, sources } from "../profile";
import { evidenceKey } from "../state";

export const evidence = signal<Evidence | undefined>(undefined);

function launchedBy({ place, links }: SliceDetails): Place[] {
  const work = links.filter(({ kind, to }) => ["launch", "dispatch"].includes(kind) && to.id !== place.id);
  return [...new Map(work.map(({ to }) => [to.id, to])).values()];
}

/** An operator's own length is the host's, which says little of the device's work. */
function length(slice: SliceDetails): string {
  const own = duration(slice.place.end - slice.place.start);
  const work = launchedBy(slice).reduce((all, { start, end }) => all + end - start, 0);
  return work > 0
    ? `${slice.linksAreCutShort ? "over " : ""}${duration(work)} on the device (${own} on the host)`
    : own;
}

/** Its longest run after the change, and the nearest one before it. A name can be new, or gone. */
async function nameInBothRuns(name: string): Promise<Evidence> {
  const find = async (run: string, go: string, time = 0): Promise<SliceDetails[]> => {
    const { id } = await ask("search", { run, go, time }, { body: `"${name}"` });
    return id === null ? [] : [await ask("slice", { id })];
  };
  const [after] = await find("after", "longest");
  const distance = ({ place }: SliceDetails): number => Math.abs(place.start - (after?.place.start ?? 0));
  const [before] = after
    ? [
        ...(await find("before", "forward", after.place.start)),
        ...(await find("before", "back", after.place.start)),
      ].sort((a, b) => distance(a) - distance(b))
    : await find("before", "longest");
  const slices = [before, after].filter((slice) => slice !== undefined);
  const places = slices.map(({ place }) => place);
  const all = [...places, ...slices.flatMap(launchedBy)];
  if (places.length === 0) throw new Error(`no slice is called ${name}.`);

  return {
    kind: name,
    source: sourceIdIn(places.at(-1)?.track ?? ""),
    start: Math.min(...all.map((place) => place.start)),
    end: Math.max(...all.map((place) => place.end)),
    slice: places.at(-1)?.id ?? null,
    rows: [...new Set(all.map((place) => place.track))],
    caption:
      before && after
        ? `Its longest run after the change takes ${length(after)}, and the nearest one before it ${length(before)}. Single runs vary, so judge by the Changes page.`
        : `It runs only ${after ? "after" : "before"} the change.`,
  };
}

let answered = Promise.resolve();

// A key is "name.gemm", or a run and a finding's kind, as in "after.sync-stall".
effect(() => {
  const key = evidenceKey.value;
  evidence.value = undefined;
  if (!key || sources.value.length === 0) return;
  const [run, rest] = [key.slice(0, key.indexOf(".")), key.slice(key.indexOf(".") + 1)];
  answered = (run === "name" ? nameInBothRuns(rest) : ask("evidence", { run, finding: rest })).then(
    (answer) => {
      if (evidenceKey.value === key) evidence.value = answer;
    },
    (error: unknown) => {
      if (evidenceKey.value === key) evidenceKey.value = "";
      report(error);
    },
  );
});

export async function settledEvidence(): Promise<Evidence | undefined> {
  await answered;
  return evidence.value;
}
