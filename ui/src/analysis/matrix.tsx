import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { RankLink } from "../api";
import { bytes, duration } from "../format";
import { Card, sum, Tabs } from "../widgets";

/** With more ranks the cells are too small for figures. */
const MOST_LABELLED_RANKS = 16;

export function LinkMatrix({ links }: { links: RankLink[] }): JSX.Element {
  const [measure, setMeasure] = useState("rate");
  const ranks = [...new Set(links.flatMap((link) => [link.from, link.to]))].sort((a, b) => a - b);
  const places = new Map(ranks.map((rank, at) => [rank, at + 2]));
  const pairs = new Map<string, RankLink[]>();
  for (const link of links) {
    const key = `rank ${String(link.from)} to ${String(link.to)}`;
    pairs.set(key, [...(pairs.get(key) ?? []), link]);
  }
  const cells = [...pairs].map(([key, own]) => {
    const moved = sum(own.map((link) => link.bytes));
    const time = sum(own.map((link) => link.time));
    const rate = time > 0 ? moved / time : 0;
    return {
      key,
      row: places.get(own[0]?.from ?? 0),
      column: places.get(own[0]?.to ?? 0),
      value: measure === "rate" ? rate : moved,
      text: measure === "rate" ? rate.toFixed(1) : bytes(moved),
      title: `${key} over ${own.map((link) => link.transport).join(" and ")}: ${bytes(moved)} in ${duration(time)}`,
    };
  });
  const most = cells.reduce((high, cell) => Math.max(high, cell.value), Number.MIN_VALUE);
  const isLabelled = ranks.length <= MOST_LABELLED_RANKS;
  const tabs = (
    <Tabs
      tabs={[
        ["rate", "GB/s"],
        ["bytes", "Bytes"],
      ]}
      current={measure}
      onChoose={setMeasure}
    />
  );
  return (
    <Card title="From rank (row) to rank (column)" aside={tabs} isWide>
      <div class={isLabelled ? "matrix" : "matrix dense"}>
        {isLabelled &&
          ranks.flatMap((rank) => [
            <b key={`to ${String(rank)}`} style={{ gridRow: "1", gridColumn: String(places.get(rank)) }}>
              {rank}
            </b>,
            <b key={`from ${String(rank)}`} style={{ gridRow: String(places.get(rank)), gridColumn: "1" }}>
              {rank}
            </b>,
          ])}
        {cells.map(({ key, row, column, value, text, title }) => (
          <span
            key={key}
            title={title}
            style={{
              gridRow: String(row),
              gridColumn: String(column),
              "--strength": `${String(8 + (47 * value) / most)}%`,
            }}
          >
            {isLabelled && text}
          </span>
        ))}
      </div>
    </Card>
  );
}
