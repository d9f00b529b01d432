import { configOf, textOf } from "@halyard/core";
import { expect, onTestFinished, test } from "vitest";
import { AgentWiring } from "../wiring.js";
import { preloadSkills } from "./skills.js";

test("preloading gives the text of the skills that a model may load, and the state that activates them", async () => {
  const skills = [
    { name: "a", description: "A", body: "Body of a", context: "fork", disallowedTools: ["Bash"] },
    { name: "b", description: "B", body: "Body of b", disableModelInvocation: true },
  ] as const;
  const wiring = new AgentWiring({ skills }, []);
  onTestFinished(() => wiring.close());

  await wiring.hub.rehearse({}, async (run) => {
    const warnings = [];
    run.subscribe((event) => event.type === "warning" && warnings.push(event.code));
    const { content, state } = await preloadSkills(wiring, ["a", "b", "missing"], run);
    await run.append({ type: "state_changed", state });

    expect(textOf(content)).toBe("Follow the skill a.\n\nBody of a");
    expect(warnings).toEqual(["skill_not_found", "skill_not_found"]);
    expect(configOf(run).find(({ source }) => source === "skill").permissions.deny).toEqual(["Bash"]);
  });
});
