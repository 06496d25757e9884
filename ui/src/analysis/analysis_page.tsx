import type { JSX } from "preact";
import type { Section } from "../api";
import { topic } from "../state";
import { Answered, Notice, Tabs, useAnswer } from "../widgets";
import { FlameGraph } from "./flame";
import { LinkMatrix } from "./matrix";
import { SectionCard } from "./section";

/** Each with the SQL tables whose sections it shows. */
const TOPICS: [key: string, title: string, tables: string[]][] = [
  ["", "Operators", ["operator", "kernel_family", "pass", "module", "annotation", "python_frame"]],
  ["flame", "Flame graph", []],
  ["shapes", "Shapes and rates", ["operator_shape", "kernel_type"]],
  ["idle", "Idle time", ["idle", "idle_activity"]],
  ["steps", "Steps", ["step_group", "step_outlier"]],
  ["collectives", "Collectives", ["collective", "collective_rank", "link"]],
  ["memory", "Copies and memory", ["copy_class", "copy_ceiling", "memory_at_peak"]],
  ["counters", "Counters", ["counter_by_kernel", "counter_by_operator", "counter_by_step"]],
  ["missing", "Not in this profile", ["missing"]],
];

export function AnalysisPage(): JSX.Element {
  return (
    <main class="overview analysis">
      <Answered asked={useAnswer("analysis")} waiting="Analysing">
        {({ sections, links }) => {
          const within = (tables: string[]): Section[] =>
            tables.flatMap((table) => sections.filter((one) => one.table === table));
          const hasWork = within(["kernel_family"]).length > 0;
          const topics = TOPICS.filter(([key, , tables]) =>
            key === "flame" ? hasWork : within(tables).length > 0,
          );
          const current = topics.find(([key]) => key === topic.value) ?? topics[0];
          if (!current) return <Notice>The profile holds no device work to analyse.</Notice>;
          const [key, , tables] = current;
          return (
            <>
              <Tabs
                tabs={topics.map(([one, title]) => [one, title])}
                current={key}
                onChoose={(chosen) => (topic.value = chosen)}
              />
              <div class="cards">
                {key === "flame" && <FlameGraph />}
                {within(tables).map((section) => (
                  <SectionCard key={section.title} section={section} />
                ))}
                {key === "collectives" && links.length > 0 && <LinkMatrix links={links} />}
              </div>
            </>
          );
        }}
      </Answered>
    </main>
  );
}
