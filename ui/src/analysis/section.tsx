import { signal } from "@preact/signals";
import type { JSX } from "preact";
import type { Heat, Section } from "../api";
import { runText } from "../sql/sql_page";
import { page } from "../state";
import { goToEvidence, goToSlice } from "../timeline/navigation";
import { toggleIn } from "../timeline/rows";
import { Card } from "../widgets";
import { PlotChart } from "./plot";

const FIRST_LINES = 10;

function heatClass(heat: Heat | null | undefined): string | undefined {
  if (!heat) return undefined;
  return heat.isFlagged ? "heat flagged" : "heat";
}

interface Props {
  section: Section;
  isWhole?: boolean;
  /** Makes a link of each line's name. */
  onName?: (name: string) => void;
}

/** The titles of the sections that show all their lines. It outlives the page. */
const expanded = signal<string[]>([]);

function Line({
  line,
  section,
  onName,
  largest,
}: Props & { line: Section["lines"][number]; largest?: number }): JSX.Element {
  const { cells, share, slice, heat } = line;

  return (
    <tr>
      {cells.map((cell, column) => (
        <td
          key={column}
          class={column < section.textColumns ? "words" : heatClass(heat[column])}
          style={heat[column] ? { "--heat": heat[column].level ** 2 } : undefined}
          title={column < section.textColumns ? cell : undefined}
        >
          {column === 0 && (slice !== null || (onName && !cell.startsWith("("))) ? (
            <button
              class="link"
              onClick={() => {
                if (slice === null) onName?.(cell);
                else goToSlice(slice);
              }}
            >
              {cell || "(no name)"}
            </button>
          ) : (
            <span>{cell}</span>
          )}
        </td>
      ))}
      {largest !== undefined && (
        <td class="meter">
          <i
            class={(share ?? 0) < 0 ? "less" : undefined}
            style={{ width: `${String((100 * Math.abs(share ?? 0)) / largest)}%` }}
          />
        </td>
      )}
    </tr>
  );
}

export function SectionCard({ section, isWhole, onName }: Props): JSX.Element {
  const showsAll = expanded.value.includes(section.title);
  const { title, remark, headings, textColumns, lines, items, table } = section;
  const first = <T,>(rows: T[]): T[] => (showsAll || isWhole ? rows : rows.slice(0, FIRST_LINES));
  const more = isWhole ? 0 : Math.max(lines.length, items.length) - FIRST_LINES;
  const shares = lines.flatMap(({ share }) => (share === null ? [] : [Math.abs(share)]));
  const largest = shares.length > 0 ? Math.max(Number.MIN_VALUE, ...shares) : undefined;
  const aside = (
    <span class="muted">
      {remark}
      {table && (
        <button
          class="link in-sql"
          onClick={() => {
            page.value = "sql";
            runText(`SELECT * FROM "${table}"`);
          }}
        >
          Open in SQL
        </button>
      )}
    </span>
  );
  return (
    <Card title={title} aside={aside} isWide>
      {section.plot && <PlotChart plot={section.plot} section={section} />}
      {lines.length > 0 && (
        <table class="data figures" style={{ "--text-columns": textColumns }}>
          <thead>
            <tr>
              {headings.map((heading, column) => (
                <th key={column} class={column < textColumns ? "words" : undefined}>
                  {heading}
                </th>
              ))}
              {largest !== undefined && <th class="meter" />}
            </tr>
          </thead>
          <tbody>
            {first(lines).map((line, row) => (
              <Line key={row} {...{ line, section, onName, largest }} />
            ))}
          </tbody>
        </table>
      )}
      {first(items).map(({ lead, text, detail, evidence }) => (
        <p class="item" key={lead + text}>
          <strong>{lead}</strong> {text} {isWhole && <span class="muted">{detail}</span>}
          {evidence && (
            <button
              class="link"
              onClick={() => {
                goToEvidence(evidence);
              }}
            >
              Show on the timeline
            </button>
          )}
        </p>
      ))}
      {more > 0 && (
        <button
          class="link more"
          onClick={() => {
            toggleIn(expanded, title);
          }}
        >
          {showsAll ? "Show fewer" : `Show ${String(more)} more`}
        </button>
      )}
    </Card>
  );
}
