// Everything that a key does. The keys are Perfetto's.
import { signal } from "@preact/signals";
import { area, hidden, marks, page, query, zoom } from "../state";
import { toggleTheme } from "../theme";
import { fit, nsPerPixel, view } from "./geometry";
import { centre, followLink, goToNeighbour, scrollToSelection } from "./navigation";
import { setOpen } from "./rows";
import { addMark, details, isDrawerOpen, pickNextLink, select, selectedSpan } from "./selection";
import { ranks } from "./tree";

export interface Command {
  /** As keys.ts spells a key press. */
  keys: string[];
  title: string;
  run: () => void;
  worksOnAnyPage?: boolean;
}

export const isHelpOpen = signal(false);
/** A field of the timeline's toolbar that is to take the focus. */
export const fieldToFocus = signal<"search" | "tracks" | undefined>(undefined);

function focus(field: typeof fieldToFocus.value): void {
  page.value = "timeline";
  fieldToFocus.value = field;
}

function centreThenFit(): void {
  const span = selectedSpan.value;
  if (!span) return;
  const before = view.value.start;
  centre(span);
  if (Math.abs(view.value.start - before) < nsPerPixel.value) fit(span);
  scrollToSelection();
}

function areaFromSlice(): void {
  const place = details.value?.place;
  if (place)
    select({
      area: {
        start: place.start,
        end: Math.max(place.end, place.start + 1),
        tracks: [place.track],
      },
    });
}

function mark(isTemporary: boolean): void {
  const span = area.value ?? details.value?.place;
  if (span) addMark(span, details.value?.place.label ?? "", isTemporary);
}

function clear(): void {
  if (selectedSpan.value) select();
  else query.value = "";
}

export const COMMANDS: Command[] = [
  { keys: ["F"], title: "Centre the selection; again to fit it", run: centreThenFit },
  { keys: ["0"], title: "Show the whole profile", run: () => (zoom.value = undefined) },
  {
    keys: [","],
    title: "Select the previous slice on the track",
    run: () => {
      goToNeighbour("before");
    },
  },
  {
    keys: ["."],
    title: "Select the next slice on the track",
    run: () => {
      goToNeighbour("after");
    },
  },
  {
    keys: ["["],
    title: "Follow the arrow back",
    run: () => {
      followLink("back");
    },
  },
  {
    keys: ["]"],
    title: "Follow the arrow forward",
    run: () => {
      followLink("forward");
    },
  },
  {
    keys: ["Ctrl+["],
    title: "Pick another arrow to follow back",
    run: () => {
      pickNextLink("back");
    },
  },
  {
    keys: ["Ctrl+]"],
    title: "Pick another arrow to follow forward",
    run: () => {
      pickNextLink("forward");
    },
  },
  { keys: ["R"], title: "Make an area of the selected slice", run: areaFromSlice },
  {
    keys: ["M"],
    title: "Mark the selection for now",
    run: () => {
      mark(true);
    },
  },
  {
    keys: ["Shift+M"],
    title: "Mark the selection for good",
    run: () => {
      mark(false);
    },
  },
  { keys: ["Q"], title: "Show or hide the drawer", run: () => (isDrawerOpen.value = !isDrawerOpen.value) },
  { keys: ["Escape"], title: "Clear the selection, then the search", run: clear },
  {
    keys: ["/"],
    title: "Search slices; Enter and Shift+Enter step",
    run: () => {
      focus("search");
    },
    worksOnAnyPage: true,
  },
  {
    keys: ["Ctrl+P"],
    title: "Find a track",
    run: () => {
      focus("tracks");
    },
  },
  { keys: [":"], title: "Write SQL", run: () => (page.value = "sql"), worksOnAnyPage: true },
  {
    keys: ["?", ">", "Ctrl+Shift+P"],
    title: "Show keys and commands",
    run: () => (isHelpOpen.value = true),
    worksOnAnyPage: true,
  },
  {
    keys: [],
    title: "Fold all ranks",
    run: () => {
      setOpen(ranks.value, false);
    },
  },
  {
    keys: [],
    title: "Unfold all ranks",
    run: () => {
      setOpen(ranks.value, true);
    },
  },
  { keys: [], title: "Show hidden tracks", run: () => (hidden.value = []) },
  { keys: [], title: "Remove all marks", run: () => (marks.value = []) },
  { keys: [], title: "Switch between light and dark", run: toggleTheme, worksOnAnyPage: true },
];
