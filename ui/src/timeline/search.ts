import { batch, effect, signal } from "@preact/signals";
import { ask, messageOf, type Match } from "../api";
import { sources } from "../profile";
import { query, selectedId } from "../state";
import { view } from "./geometry";

/** The query, once the server has taken it. Slices that do not match it are dimmed. */
export const activePattern = signal("");
export const searchResult = signal<{ match?: Match; error?: string }>({});

export async function findMatch(go: "forward" | "back" | "longest"): Promise<Match | undefined> {
  const pattern = query.peek();
  const from = { time: Math.round(view.peek().start), from: selectedId.peek() ?? "" };
  const result: typeof searchResult.value = await ask("search", { go, ...from }, { body: pattern }).then(
    (match) => ({ match }),
    (error: unknown) => ({ error: messageOf(error) }),
  );
  if (query.peek() !== pattern) return undefined;
  batch(() => {
    searchResult.value = result;
    activePattern.value = result.match ? pattern : "";
  });
  return result.match;
}

effect(() => {
  const TYPING_PAUSE_MS = 150;
  if (!query.value || sources.value.length === 0) {
    activePattern.value = "";
    searchResult.value = {};
    return undefined;
  }
  const timer = setTimeout(() => {
    if (activePattern.peek() !== query.peek()) void findMatch("forward");
  }, TYPING_PAUSE_MS);
  return () => {
    clearTimeout(timer);
  };
});
