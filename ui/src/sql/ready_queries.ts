import manual from "../../../docs/queries.md";

/** The manual's, each under the first sentence of the paragraph before it. */
export const READY_QUERIES = Array.from(
  manual.slice(manual.indexOf("## Ready queries")).matchAll(/\n\n((?:[^\n]+\n)+)\n```sql\n([^`]+)\n```/g),
  ([, paragraph = "", sql = ""]) => ({ title: paragraph.replace(/\s+/g, " ").replace(/[.:] .*/, ""), sql }),
);
