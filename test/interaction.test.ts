import { readFileSync } from "node:fs";
import { join } from "node:path";
import { codingTools } from "halyard/coding";
import { callsTool, says, together } from "halyard/testing";
import { describe, expect, test } from "vitest";
import { resultsIn, scriptedAgent, tempFolder } from "./support/index.js";

const unattended = { tools: codingTools(), permissionMode: "bypassPermissions" };

describe("AskUserQuestion", () => {
  const options = [{ label: "a" }, { label: "b" }];
  const questions = [
    { question: "Which?", options, multiSelect: true },
    { question: "Why?", options },
  ];

  test("pauses in every mode, and the answers reach the model", async () => {
    const { agent, model } = scriptedAgent([callsTool("AskUserQuestion", { questions }), says("Ok")], unattended);
    const { session, approvals } = await agent.run("Go");
    expect(approvals).toMatchObject([{ summary: "Which?\nWhy?" }]);
    await session.respond(approvals[0].id, {
      behavior: "allow",
      updatedInput: { questions, answers: { "Which?": ["a", "b"] } },
    });
    await session.resume();
    expect(resultsIn(model.requests[1])[0].content).toBe("Which?\nAnswer: a, b\n\nWhy?\nNo answer.");
  });

  test("the model cannot answer for the user", async () => {
    const { agent, model } = scriptedAgent(
      [callsTool("AskUserQuestion", { questions, answers: { "Which?": "a" } }), says("Ok")],
      unattended,
    );
    await agent.run("Go");
    expect(resultsIn(model.requests[1])[0]).toMatchObject({
      is_error: true,
      content: expect.stringContaining("Only the user"),
    });
  });
});

test("TodoWrite needs no approval, tells the host, and pins the list while items are open", async () => {
  const list = (status) => callsTool("TodoWrite", { todos: [{ content: "Test", status, activeForm: "Testing" }] });
  const { agent, eventsOf } = scriptedAgent([list("in_progress"), list("completed"), says("Ok")], {
    tools: codingTools(),
  });
  await agent.run("Go");
  expect(eventsOf("tool_finished")).toMatchObject([
    { data: { todos: [{ status: "in_progress" }] }, state: { "pinned:todos": "Your to-do list:\n[~] Test" } },
    { state: { "pinned:todos": null } },
  ]);
});

describe("NotebookEdit", () => {
  const code = {
    cell_type: "code",
    execution_count: 3,
    id: "c",
    metadata: { tags: ["t"] },
    outputs: [{ n: 1 }],
    source: ["1"],
  };
  const note = { cell_type: "markdown", id: "m", metadata: {}, source: ["# Title"] };
  // JSON.stringify would turn the 1.0 into 1.
  const saved = (cells) =>
    `${JSON.stringify({ cells, metadata: { scale: "FLOAT" }, nbformat: 4, nbformat_minor: 5 }, null, 1).replace('"FLOAT"', "1.0")}\n`;

  async function edited(input, content = saved([code, note])) {
    const cwd = tempFolder({ "n.ipynb": content });
    const calls = together(
      callsTool("Read", { file_path: "n.ipynb" }),
      callsTool("NotebookEdit", { notebook_path: "n.ipynb", new_source: "", ...input }),
    );
    const { agent, eventsOf } = scriptedAgent([calls, says("Ok")], { ...unattended, cwd });
    await agent.run("Go");
    return { text: readFileSync(join(cwd, "n.ipynb"), "utf8"), result: eventsOf("tool_finished")[1] };
  }

  test("replaces a cell as Jupyter would write it, clears its outputs and leaves the rest", async () => {
    const expected = saved([{ ...code, execution_count: null, outputs: [], source: ["a\n", "b"] }, note]);
    expect((await edited({ cell_id: "c", new_source: "a\nb" })).text).toBe(expected);
    const crlf = (text) => text.replaceAll("\n", "\r\n");
    expect((await edited({ cell_id: "c", new_source: "a\nb" }, `\ufeff${crlf(saved([code, note]))}`)).text).toBe(
      crlf(expected),
    );
  });

  test("inserts and deletes", async () => {
    const inserted = await edited({ cell_id: "cell-0", edit_mode: "insert", cell_type: "markdown", new_source: "New" });
    expect(inserted.text).toBe(saved([code, { ...note, id: inserted.result.data.cellId, source: ["New"] }, note]));
    expect((await edited({ cell_id: "c", edit_mode: "delete" })).text).toBe(saved([note]));
    expect((await edited({ cell_id: "m", edit_mode: "delete" })).text).toBe(saved([code]));
    const minified = JSON.stringify({ cells: [code, note] });
    expect(JSON.parse((await edited({ cell_id: "m", edit_mode: "delete" }, minified)).text).cells).toEqual([code]);
  });

  test("names what is wrong, and changes nothing", async () => {
    expect((await edited({ cell_id: "x" })).result.content).toBe('There is no cell "x". The cells are: c, m.');
    expect(await edited({ cell_id: "c" }, "{")).toMatchObject({
      text: "{",
      result: { content: expect.stringContaining("not valid JSON") },
    });
  });
});
