import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ask, type PieceDetails, type Query } from "../api";
import { counted, duration } from "../format";
import { size } from "./geometry";
import { hovered, pointer } from "./hover";

/** Asks once the pointer has rested for a moment. */
function PieceLine({ query, kind }: { query: Query; kind: string }): JSX.Element {
  const REST_MS = 25;
  const [piece, setPiece] = useState<PieceDetails>();
  useEffect(() => {
    // The name is already shown, and a server that has gone is reported elsewhere.
    const timer = setTimeout(() => void ask("piece", query).then(setPiece, () => undefined), REST_MS);
    return () => {
      clearTimeout(timer);
    };
  }, []);
  return (
    <>
      <div>
        {kind}
        {piece && ` · ${duration(piece.length)}`}
      </div>
      {piece && piece.count > 1 && (
        <div>
          The longest of {counted(piece.count, "slice")} here, {duration(piece.busy)} in all
        </div>
      )}
    </>
  );
}

export function Tooltip(): JSX.Element | null {
  const [target, at] = [hovered.value, pointer.value];
  if (!target || !at) return null;
  const { width, height } = size.value;
  const across = at.x > width * 0.6 ? { right: width - at.x + 12 } : { left: at.x + 14 };
  const down = at.y > height - 90 ? { bottom: height - at.y + 10 } : { top: at.y + 16 };
  return (
    <div class="tooltip" role="tooltip" style={{ ...across, ...down }}>
      <strong>{target.title}</strong>
      {target.slice ? (
        <PieceLine
          key={JSON.stringify(target.slice.query)}
          query={target.slice.query}
          kind={target.lines.join()}
        />
      ) : (
        target.lines.map((line) => <div key={line}>{line}</div>)
      )}
    </div>
  );
}
