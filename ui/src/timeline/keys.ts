import { page } from "../state";
import { COMMANDS, isHelpOpen } from "./commands";
import { panBy, size, zoomAround } from "./geometry";
import { pointer } from "./hover";

/** By position on the keyboard, whatever its layout. Each gets the time for which it was held. */
const MOVES: Partial<Record<string, (ms: number) => void>> = {
  KeyW: (ms) => {
    zoomAround(pointer.value?.x ?? size.value.width / 2, Math.exp(-ms / 250));
  },
  KeyS: (ms) => {
    zoomAround(pointer.value?.x ?? size.value.width / 2, Math.exp(ms / 250));
  },
  KeyA: (ms) => {
    panBy(-ms);
  },
  KeyD: (ms) => {
    panBy(ms);
  },
};

const held = new Map<string, { until: number }>();

function hold(code: string): void {
  const TAP_MS = 90;
  const LONGEST_FRAME_MS = 100;
  const press = { until: Infinity };
  let last = performance.now();
  const earliestEnd = last + TAP_MS;
  const frame = (): void => {
    const end = Math.max(press.until, earliestEnd);
    const now = Math.min(performance.now(), end);
    MOVES[code]?.(Math.max(0, Math.min(now - last, LONGEST_FRAME_MS)));
    last = now;
    if (now < end) requestAnimationFrame(frame);
  };
  held.set(code, press);
  requestAnimationFrame(frame);
}

function letGo(code: string): void {
  const press = held.get(code);
  if (press) press.until = performance.now();
  held.delete(code);
}

/** Shift is part of a sign such as "?", and on some keyboards AltGr is part of "[". */
function spell(event: KeyboardEvent): string {
  const isLetter = /^[a-z]$/i.test(event.key);
  const hasControl = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  return `${hasControl ? "Ctrl+" : ""}${isLetter && event.altKey ? "Alt+" : ""}${isLetter && event.shiftKey ? "Shift+" : ""}${isLetter ? event.key.toUpperCase() : event.key}`;
}

function isTyping({ target }: KeyboardEvent): boolean {
  return target instanceof HTMLInputElement || (target instanceof HTMLElement && target.isContentEditable);
}

export function listenToKeys(): void {
  addEventListener("keydown", (event) => {
    if (isHelpOpen.value || (isTyping(event) && !/^Ctrl\+.*P$/.test(spell(event)))) return;
    const isOnTimeline = page.value === "timeline";
    if (isOnTimeline && MOVES[event.code] && !event.ctrlKey && !event.metaKey && !event.altKey) {
      if (!held.has(event.code)) hold(event.code);
      event.preventDefault();
      return;
    }
    const command = COMMANDS.find((one) => one.keys.includes(spell(event)));
    if (!command || !(isOnTimeline || command.worksOnAnyPage)) return;
    event.preventDefault();
    command.run();
  });
  addEventListener("keyup", (event) => {
    letGo(event.code);
  });
  addEventListener("blur", () => {
    [...held.keys()].forEach(letGo);
  });
}
