import { harnessInput, type InputBlock, messageOf, type RunScope, reminderBlock, warning } from "@halyard/core";
import type { ToolCall } from "@halyard/tools";
import { foundAtKey } from "./catalog.js";
import { listingLine } from "./listing.js";
import type { Offer } from "./offer.js";
import { type Invocable, isForModel, type SkillHost } from "./skill.js";

const toldKey = (name: string): string => `skillListed:${name}`;

/** Brings up skills that the listing had no room for. Nothing waits: they go with whichever request comes next. */
export function suggestInBackground(prompt: string, { search, undescribed }: Offer, run: RunScope): void {
  const suggest = async (): Promise<void> => {
    const relevant = await search.relevantTo(prompt);
    const fresh = relevant.filter((entry) => undescribed.includes(entry) && claim(entry, run));
    if (fresh.length === 0 || run.hasEnded) return;
    const content = [announcement("These skills may fit the request", fresh)];
    await run.append(harnessInput(run.deps.newId(), content), {
      type: "state_changed",
      state: Object.fromEntries(fresh.map(({ name }) => [toldKey(name), run.view.seq])),
    });
  };
  if (undescribed.length === 0) return;
  suggest().catch((error: unknown) => run.emit(warning("skill_search_failed", messageOf(error))));
}

/** Lists the skills that belong to the files that a call has worked on. */
export async function announceTouched(call: ToolCall, host: SkillHost, run: RunScope): Promise<InputBlock[]> {
  const { state } = call.context;
  const fresh = (await host.skillsTouchedBy(call, run)).flatMap(({ path, skills }) =>
    skills.filter((skill) => {
      if (!claim(skill, run)) return false;
      state.set(toldKey(skill.name), run.view.seq);
      state.set(foundAtKey(skill.name), path);
      return isForModel(skill);
    }),
  );
  return fresh.length > 0 ? [announcement("These skills apply to the files that you are working on", fresh)] : [];
}

function announcement(lead: string, entries: readonly Invocable[]): InputBlock {
  return reminderBlock([`${lead}. Load one with the Skill tool.`, ...entries.map(listingLine)].join("\n"));
}

/** Whether the model has yet to hear of it. A compaction may have taken an earlier mention. */
function claim({ name }: Invocable, run: RunScope): boolean {
  const { view } = run;
  const toldAtSeq = view.values.get(toldKey(name));
  // Calls of one reply see one another's state only once the reply is logged.
  const claimedInAttempt = run.local(claim, () => new Map<string, number>());
  const isTold = typeof toldAtSeq === "number" && toldAtSeq >= view.lastEditSeq;
  if (isTold || claimedInAttempt.get(name) === view.attempt) return false;
  claimedInAttempt.set(name, view.attempt);
  return true;
}
