import { memoryStore } from "halyard";
import { withSequel } from "halyard/core";
import { callsTool, says, together } from "halyard/testing";
import { explainCall, ToolRegistry } from "halyard/tools";
import { expect, test, vi } from "vitest";
import { resultsIn, scriptedAgent, simpleTool, tempFolder } from "./support/index.js";
import { layer } from "./support/judging.js";

/** An agent whose shell only records its commands. */
function shellAgent(script, options = {}) {
  const ran = [];
  const shell = simpleTool("shell", ({ command }) => ran.push(command) && "TOOL OUTPUT", {
    touches: ({ command }) => ({ commands: [command] }),
    checkPermissions: () => ({ behavior: "ask" }),
  });
  return { ran, shell, ...scriptedAgent(script, { cwd: tempFolder(), tools: [shell], ...options }) };
}
const runs = (command) => callsTool("shell", { command });
const results = (model) =>
  resultsIn(model.requests.findLast(({ purpose }) => purpose === "turn")).map(({ content }) => content);

test.each([
  ["npm run test:unit -- --watch | tail", ["Bash(npm run test:unit *)"]],
  ["git commit -F - <<'EOF'\nSecret body\nEOF", ["Bash(git commit *)"]],
  ["for f in a b; do git add $f; done", ["Bash(git add *)"]],
  ["while ./poll.sh; do cargo build; done", ["Bash(./poll.sh)", "Bash(cargo build *)"]],
  ['STAGE=prod ./go "a (b)"', ['Bash(STAGE=prod ./go "a (b)")']],
  ["cat > notes.txt <<EOF\nBody\nEOF", [expect.stringMatching(/^Edit\(\/\/.*\/notes.txt\)$/)]],
  ["python3 <<EOF\nprint(1)\nEOF", []],
  ["for f in a b; do ./lint $f; done", []],
  ["rm *.o", []],
])("PERM-5: what is saved for %j reloads and matches it", async (command, expected) => {
  const store = memoryStore();
  const canUseTool = vi.fn((_name, _input, { suggestedRules }) => ({ behavior: "allow", saveRules: suggestedRules }));
  const first = shellAgent([runs(command), says("Done")], { store, canUseTool });
  const { sessionId } = await first.agent.run("Go");
  expect(canUseTool.mock.calls[0][2].suggestedRules).toEqual(expected);

  const second = shellAgent([runs(command), says("Done")], { store });
  const { status } = await second.agent.session({ id: sessionId }).run("Again");
  expect(status).toBe(expected.length > 0 ? "completed" : "paused");
  expect((await second.agent.explainPermission("shell", { command })).behavior).toBe("ask");
});

test("an approver's input is checked against denies, a malformed rule is not saved, and each verdict is logged", async () => {
  const answers = [
    { behavior: "allow", updatedInput: { command: "curl a" } },
    { behavior: "allow", saveRules: ["Bash(b"] },
  ];
  const canUseTool = vi.fn(() => answers.shift());
  const permissions = { allow: ["Bash(make *)"], deny: ["Bash(curl *)"] };
  const { agent, ran, eventsOf, model } = shellAgent([runs("a"), runs("b"), runs("make"), says("Done")], {
    canUseTool,
    permissions,
  });
  await agent.run("Go");
  expect(ran).toEqual(["make"]);
  expect(canUseTool.mock.calls[0][2].reason).toBe("No rule allows `a`.");
  expect(results(model)[1]).toContain('"Bash(b", has no closing parenthesis');
  const logged = eventsOf("permission_decided").map(({ behavior, source }) => `${behavior} by ${source}`);
  expect(logged).toEqual(["ask by tool", "deny by rule", "ask by tool", "deny by error", "allow by rule"]);
});

test("PERM-6: with nobody to ask, the run pauses, or in dontAsk explains its denial", async () => {
  expect(await shellAgent([runs("make")]).agent.run("Go")).toMatchObject({
    status: "paused",
    approvals: [{ toolName: "shell" }],
  });
  const { agent, model } = shellAgent([runs("make"), says("No")], { permissionMode: "dontAsk" });
  await agent.run("Go");
  expect(results(model)).toEqual(["Permission denied. No rule allows `make`. Nobody can be asked in dontAsk mode."]);
});

test("the mode changes during a session, and what was sent stays as it was", async () => {
  const script = ["a", "b", "c"].flatMap((name) => [runs(`touch ${name}`), says("Done")]);
  const { agent, model, ran } = shellAgent(script, {
    permissionMode: "bypassPermissions",
    permissions: { allow: ["Bash(touch b)"] },
  });
  const session = agent.session();
  await session.run("One");
  await session.setPermissionMode("plan");
  await session.run("Two");
  await session.setPermissionMode("acceptEdits");
  await session.run("Three");
  expect(ran).toEqual(["touch a", "touch c"]);
  const last = model.requests.at(-1);
  for (const { system, tools, messages } of model.requests) {
    expect([system, tools, messages]).toEqual([last.system, last.tools, last.messages.slice(0, messages.length)]);
  }
  expect(JSON.stringify(last.messages)).toMatch(/Two.*Plan mode is on.*Three.*no longer applies/);
});

test("a plan is stored, shown for approval, edited and then carried out in the earlier mode", async () => {
  const script = [
    together(callsTool("EnterPlanMode"), runs("make early")),
    callsTool("ExitPlanMode"),
    callsTool("WritePlan", { plan: "1. Build" }),
    callsTool("ExitPlanMode"),
    runs("make"),
    callsTool("WritePlan", { plan: "Late" }),
    says("Done"),
  ];
  const { agent, model, ran, eventsOf } = shellAgent(script, { planning: true, permissionMode: "bypassPermissions" });
  const { session, approvals } = await agent.run("Go");
  expect(approvals).toMatchObject([{ toolName: "ExitPlanMode", input: { plan: "1. Build" } }]);
  await session.respond(approvals[0].id, { behavior: "allow", updatedInput: { plan: "1. Build twice" } });
  await session.resume();
  expect(ran).toEqual(["make"]);
  expect(results(model).join("|")).toMatch(/Plan mode allows only.*no plan yet.*Build twice.*Plan mode is not on/s);
  expect(eventsOf("tool_finished")[4].state).toMatchObject({ "pinned:plan": "1. Build twice" });
});

test("a session that starts in plan mode has the plan tools, and a rejected plan leaves it planning", async () => {
  const exit = callsTool("ExitPlanMode", { plan: "Build" });
  const answers = [{ behavior: "deny", message: "Add tests" }, { behavior: "allow" }, { behavior: "allow" }];
  const script = [exit, runs("make a"), exit, runs("make b"), says("Done")];
  const { agent, model, ran } = shellAgent(script, { permissionMode: "plan", canUseTool: () => answers.shift() });
  await agent.run("Go");
  expect([ran, answers]).toEqual([["make b"], []]);
  expect(model.requests.at(-1).tools).toEqual(model.requests[0].tools);
});

function autoAgent(commands, decide, options = {}) {
  const turns = [...commands.map(runs), says("Done")];
  const script = ({ purpose, request }) =>
    purpose === "turn" ? turns.shift() : decide(JSON.stringify(request.messages));
  const made = shellAgent(script, { permissionMode: "auto", ...options });
  return { ...made, questions: () => made.model.requests.filter(({ purpose }) => purpose === "permission_classifier") };
}
const decides = (decision) => says(JSON.stringify({ reason: "Because.", decision }));

test("auto mode puts open calls to a cheap model, which sees requests and no tool output", async () => {
  const permissions = { allow: ["Bash(npm *)"], deny: ["Bash(curl *)"] };
  const decide = (text) => decides(text.includes("deploy") ? "deny" : "allow");
  const { agent, ran, questions, model } = autoAgent(["npm ci", "curl a", "make", "make deploy"], decide, {
    permissions,
  });
  await agent.run("Build it");
  expect(ran).toEqual(["npm ci", "make"]);
  expect(questions().map((request) => request.model)).toEqual([expect.stringContaining("haiku"), expect.any(String)]);
  expect(JSON.stringify(questions()[1])).toContain("Build it");
  expect(JSON.stringify(questions())).not.toContain("TOOL OUTPUT");
  expect(results(model)[3]).toContain("Auto mode refused this call: Because.");
});

test.each([says("Sure!"), decides("maybe"), { error: { status: 400, type: "invalid_request_error", message: "No" } }])(
  "when the classifier fails, the call asks",
  async (step) => {
    const { agent, eventsOf } = autoAgent(["make"], () => step);
    expect((await agent.run("Go")).status).toBe("paused");
    expect(eventsOf("warning")).toMatchObject([{ code: "classifier_failed" }]);
  },
);

test.each(["npm publish", "rm -rf ~", "$HIDDEN"])("the classifier is not asked about %s", async (command) => {
  const { agent, questions } = autoAgent([command], () => decides("allow"), {
    permissions: { ask: ["Bash(npm publish)"] },
  });
  expect([(await agent.run("Go")).status, questions()]).toEqual(["paused", []]);
});

test("after three denials in a row a person is asked, and then the classifier again", async () => {
  const canUseTool = vi.fn(() => ({ behavior: "allow" }));
  const { agent, ran, questions } = autoAgent(["a", "b", "c", "d", "e"], () => decides("deny"), { canUseTool });
  await agent.run("Go");
  expect([ran, questions().length, canUseTool.mock.calls.length]).toEqual([["d"], 4, 1]);
});

test("a child inherits its parent's session rules and plan mode, whatever its own mode", async () => {
  const verdicts = [];
  const tryAsChild = (_, run) =>
    withSequel(run, run.signal, async (child) => {
      for (const command of ["make", "curl a"]) {
        verdicts.push((await explainCall(shell, { command }, new ToolRegistry([]), child)).reason);
      }
    });
  const extensions = [
    { name: "parent", handlers: [{ point: "before_stop", handle: tryAsChild }] },
    layer({ source: "agent", permissions: { defaultMode: "acceptEdits" } }),
  ];
  const { agent, shell } = shellAgent([says("A"), says("B")], { extensions });
  const session = agent.session({ permissions: { allow: ["Bash(make)"], deny: ["Bash(curl *)"] } });
  await session.run("Go");
  await session.setPermissionMode("plan");
  await session.run("Go");
  expect(verdicts.join("|")).toMatch(/allowed by the rule Bash\(make\).*Bash\(curl \*\).*Plan mode.*Bash\(curl \*\)/);
});
