import type { JSX } from "preact";
import type { Link, SliceDetails } from "../api";
import { colourOf } from "../colours";
import { count, date, duration, time } from "../format";

import { query } from "../state";
import { SliceLink } from "../widgets";
import { Drawer } from "./drawer";
import { goToSlice } from "./navigation";
import { pickedLink } from "./selection";
import { findNode, pathOf } from "./tree";

function Pairs({ pairs }: { pairs: [string, string][] }): JSX.Element {
  return (
    <dl class="pairs">
      {pairs.map(([key, value], at) => (
        <div key={at}>
          <dt>{key}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function factsOf(slice: SliceDetails): [string, string][] {
  const { place } = slice;
  const node = findNode(place.track);
  const facts: [string, string][] = [
    [
      "Duration",
      `${duration(Number(slice.dur))}${slice.dur.length > 3 ? ` (${count(BigInt(slice.dur))} ns)` : ""}`,
    ],
    ["Self time", slice.self < place.end - place.start ? duration(slice.self) : ""],
    [
      "Start",
      slice.isOutlier ? "More than 30 days from the rest, so it is not on the timeline" : time(place.start),
    ],
    ["Track", node ? pathOf(node) : ""],
    ["Category", slice.category],
    ["Date", date(slice.ts)],
    ["ts", slice.ts],
    ["id", String(place.id)],
    ["Full name", slice.name === place.label ? "" : slice.name],
  ];
  return facts.filter(([, value]) => value);
}

function Links({ slice }: { slice: SliceDetails }): JSX.Element {
  // An operator that leads straight to the selected kernel also leads to its launch.
  const isRepeated = (link: Link): boolean =>
    link.to.id !== slice.place.id &&
    slice.links.some((other) => other.from.id === link.from.id && other.to.id === slice.place.id);
  const item = (link: Link): JSX.Element => {
    const isCause =
      link.to.id === slice.place.id ||
      slice.links.some((next) => next.from.id === link.to.id && next.to.id === slice.place.id);
    const other = isCause ? link.from : link.to;
    const key = link === pickedLink("back") ? "[" : link === pickedLink("forward") ? "]" : "";
    const delay = other.start - slice.place.start;
    return (
      <li key={`${String(link.from.id)} ${String(link.to.id)} ${link.kind}`}>
        <span class="muted">{isCause ? "←" : "→"}</span>
        <SliceLink
          {...other}
          onClick={() => {
            goToSlice(other.id, "pan");
          }}
        />
        <span
          class="muted"
          title="Between its start and the selected slice's. The host's clock and the device's can differ."
        >
          {duration(Math.abs(delay))} {delay < 0 ? "earlier" : "later"} ({link.kind})
        </span>
        {key && <kbd title="The key that follows it">{key}</kbd>}
      </li>
    );
  };
  return (
    <ul aria-label="Arrows">
      {slice.links.filter((link) => !isRepeated(link)).map(item)}
      {slice.linksAreCutShort && <li class="muted">There are more; the table flow has them all.</li>}
    </ul>
  );
}

export function SliceDrawer({ slice }: { slice: SliceDetails }): JSX.Element {
  const { place, args, stack, links } = slice;
  const heading = (
    <>
      <i class="swatch" style={{ background: colourOf(place.label, place.kind) }} />
      <h2 title={slice.name}>{place.label || "(no name)"}</h2>
      <span class="tag">{place.kind}</span>
      {slice.name && (
        <button class="link" onClick={() => (query.value = `"${slice.name}"`)}>
          Find others
        </button>
      )}
    </>
  );
  return (
    <Drawer label="Slice" heading={heading}>
      <div class="columns">
        <div>
          <h3>Slice</h3>
          <Pairs pairs={factsOf(slice)} />
        </div>
        <div>
          <h3>Arguments</h3>
          {args.length > 0 ? <Pairs pairs={args} /> : <p class="muted">None.</p>}
        </div>
        <div>
          {links.length > 0 && (
            <>
              <h3>Arrows</h3>
              <Links slice={slice} />
            </>
          )}
          <h3>Stack</h3>
          {stack.length === 0 && <p class="muted">Nothing holds it on its track.</p>}
          <ul aria-label="Stack">
            {stack.map((above) => (
              <li key={above.id}>
                <SliceLink
                  {...above}
                  onClick={() => {
                    goToSlice(above.id, "pan");
                  }}
                />
                <span class="muted">{duration(above.end - above.start)}</span>
              </li>
            ))}
          </ul>
        </div>
      </div>
    </Drawer>
  );
}
