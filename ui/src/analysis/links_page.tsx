import type { JSX } from "preact";
import { Answered, useAnswer } from "../widgets";
import { SectionCard } from "./section";

export function LinksPage(): JSX.Element {
  return (
    <main class="overview links">
      <Answered asked={useAnswer("links")} waiting="Judging">
        {({ title, sections }) => (
          <>
            <p class="verdict">{title}</p>
            <div class="cards">
              {sections.map((section, index) => (
                <SectionCard key={index} section={section} isWhole />
              ))}
            </div>
          </>
        )}
      </Answered>
    </main>
  );
}
