import type { JSX } from "preact";
import { Answered, useAnswer } from "../widgets";
import { SectionCard } from "./section";

export function ChangesPage(): JSX.Element {
  return (
    <main class="overview changes">
      <Answered asked={useAnswer("comparison")} waiting="Comparing">
        {({ verdict, sections }) => (
          <>
            <p class="verdict">{verdict}</p>
            <div class="cards">
              {sections.map((section) => (
                <SectionCard key={section.title} section={section} />
              ))}
            </div>
          </>
        )}
      </Answered>
    </main>
  );
}
