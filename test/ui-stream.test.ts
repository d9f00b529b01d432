// Halyard's routes against the AI SDK's own chat client, which is all of `useChat` but the React state.
import * as ai7 from "ai";
import * as ai6 from "ai6";
import {
  chatResponse,
  readChatRequest,
  resumeChatResponse,
  toUIMessageStreamResponse,
  toUIMessages,
} from "halyard/ai-sdk";
import { deferred } from "halyard/core";
import { callsTool, fault, says, thinks, together } from "halyard/testing";
import { describe, expect, test, vi } from "vitest";
import { resultsIn, scriptedAgent, simpleTool, testAgent, untilAborted } from "./support/index.js";

const look = simpleTool("look", () => "seen", { isReadOnly: true, isConcurrencySafe: true });
const paying = (call = () => "paid") =>
  simpleTool("pay", call, { checkPermissions: () => ({ behavior: "ask", message: "It costs money." }) });

function chatOn(agent, { ai = ai7, messages = [], ...options } = {}) {
  const state = {
    status: "ready",
    messages,
    pushMessage: (message) => state.messages.push(structuredClone(message)),
    popMessage: () => state.messages.pop(),
    replaceMessage: (index, message) => state.messages.splice(index, 1, structuredClone(message)),
    snapshot: structuredClone.bind(globalThis),
  };
  const session = agent.session({ id: "c1" });
  const fetch = async (_url, { body }) =>
    body ? chatResponse(session, readChatRequest(JSON.parse(body)), options) : resumeChatResponse(session, options);
  const data = [];
  const chat = new ai.AbstractChat({
    id: "c1",
    state,
    transport: new ai.DefaultChatTransport({ fetch }),
    sendAutomaticallyWhen: ai.lastAssistantMessageIsCompleteWithApprovalResponses,
    onToolCall: () => expect.unreachable("The browser has no tool to run"),
    onData: (part) => data.push(part),
  });
  const parts = () => chat.lastMessage.parts.filter(({ type }) => type !== "step-start");
  return {
    chat,
    session,
    data,
    parts,
    shown: () => parts().map((part) => `${part.type}: ${part.text ?? part.data?.text ?? part.state}`),
    history: () => toUIMessages(session.events({ follow: false })),
    settled: (status) =>
      vi.waitFor(() => expect([chat.status, chat.lastMessage.metadata.status]).toEqual(["ready", status]), 5000),
  };
}

/** As it would be stored or sent, without the ids that the client gives to reasoning. */
const plain = (messages) =>
  JSON.parse(
    JSON.stringify(messages, (_, value) => (value?.type === "reasoning" ? { ...value, id: undefined } : value)),
  );

describe.each([
  { sdkVersion: 7, ai: ai7 },
  { sdkVersion: 6, ai: ai6 },
])("ai $sdkVersion", (client) => {
  test("shows reasoning, text, tools and cost, and the log gives the same messages", async () => {
    const broken = simpleTool("broken", () => Promise.reject(new Error("No luck")));
    const script = [together(thinks("Hm."), says("Looking."), callsTool("look"), callsTool("broken")), says("Done.")];
    const { agent, eventsOf } = scriptedAgent(script, { tools: [look, broken] });
    const { chat, shown, parts, history } = chatOn(agent, client);
    await chat.sendMessage({ text: "Go" });

    const tools = ["tool-look: output-available", "tool-broken: output-error"];
    expect(shown()).toEqual(["reasoning: Hm.", "text: Looking.", ...tools, "text: Done."]);
    expect(parts().slice(2, 4)).toMatchObject([{ output: { text: "seen" } }, { errorText: "No luck" }]);
    expect(chat.lastMessage.metadata).toMatchObject({ status: "completed", costUsd: eventsOf("run_ended")[0].costUsd });
    expect(plain(await history())).toEqual(plain(chat.messages));
  });

  test("approves one call and denies another, with a read waiting behind them, after a reload", async () => {
    const pay = vi.fn(() => "paid");
    const calls = together(
      says("Paying."),
      callsTool("pay", { to: "a" }),
      callsTool("pay", { to: "b" }),
      callsTool("look"),
    );
    const { agent, model } = scriptedAgent([calls, says("Done.")], { tools: [paying(pay), look] });
    const first = chatOn(agent, client);
    await first.chat.sendMessage({ text: "Pay" });
    expect(first.shown()).toEqual(["text: Paying.", "tool-pay: approval-requested", "tool-pay: approval-requested"]);

    const { chat, parts, shown, settled, history } = chatOn(agent, { ...client, messages: await first.history() });
    await chat.resumeStream();
    expect(plain(chat.messages)).toEqual(plain(first.chat.messages));
    await chat.addToolApprovalResponse({ id: parts()[1].approval.id, approved: true });
    await chat.addToolApprovalResponse({ id: parts()[2].approval.id, approved: false, reason: "Not b" });
    await settled("completed");

    const tools = ["tool-pay: output-available", "tool-pay: output-denied", "tool-look: output-available"];
    expect(shown()).toEqual(["text: Paying.", ...tools, "text: Done."]);
    expect(pay.mock.calls.map(([input]) => input)).toEqual([{ to: "a" }]);
    expect(resultsIn(model.requests[1])[1].content).toContain("Not b");
    expect(plain(await history())).toEqual(plain(chat.messages));
    await client.ai.validateUIMessages({ messages: await history() });
  });

  test("takes back a discarded attempt, its early read too", async () => {
    const discarded = fault.overloaded({ after: together(thinks("Oh."), says("Wrong"), callsTool("look")) });
    const { agent } = scriptedAgent([together(says("First."), callsTool("look")), discarded, says("Right")], {
      tools: [look],
    });
    const { chat, shown, parts, data } = chatOn(agent, client);
    await chat.sendMessage({ text: "Go" });

    const marked = client.sdkVersion === 6 ? ["reasoning: Oh.", "text: Wrong"] : [];
    expect(shown()).toEqual(["text: First.", "tool-look: output-available", ...marked, "text: Right"]);
    expect(parts().filter((part) => part.providerMetadata?.halyard.discarded)).toHaveLength(marked.length);
    expect(data).toMatchObject([{ type: "data-retry", data: { kind: "overloaded" } }]);
  });
});

test("a second tab that answers late catches up, and the call runs once", async () => {
  const pay = vi.fn(() => "paid");
  const { agent } = scriptedAgent([callsTool("pay"), callsTool("look"), says("Done.")], { tools: [paying(pay), look] });
  const first = chatOn(agent);
  await first.chat.sendMessage({ text: "Pay" });
  const second = chatOn(agent, { messages: await first.history() });
  for (const [tab, approved] of [
    [first, true],
    [second, false],
  ]) {
    await tab.chat.addToolApprovalResponse({ id: tab.parts()[0].approval.id, approved });
    await tab.settled("completed");
  }
  expect(second.shown()).toEqual(["tool-pay: output-available", "tool-look: output-available", "text: Done."]);
  expect(second.parts()[0].approval.approved).toBe(true);
  expect(pay).toHaveBeenCalledOnce();
});

test.each([
  { inBackground: false, tools: ["tool-Agent: output-available"] },
  {
    inBackground: true,
    tools: ["tool-Agent: output-available", "tool-pay: output-denied", "tool-pay: output-available"],
  },
])("a subagent's two approvals are answered (background: $inBackground)", async ({ inBackground, tools }) => {
  const pay = vi.fn(() => "paid");
  const delegates = callsTool("Agent", { description: "Pays", prompt: "Child", run_in_background: inBackground });
  const pays = together(callsTool("pay", { to: "a" }), callsTool("pay", { to: "b" }));
  const script = ({ request: { messages } }) =>
    messages.length > 1 ? says("Done.") : JSON.stringify(messages).includes('"Child"') ? pays : delegates;
  const { chat, parts, shown, settled, history } = chatOn(
    scriptedAgent(script, { tools: [paying(pay)], agents: {} }).agent,
  );
  await chat.sendMessage({ text: "Go" });
  for (const to of ["a", "b"]) {
    const asking = () => parts().find(({ state }) => state === "approval-requested")?.approval;
    await vi.waitFor(() => expect(asking()?.descriptor).toMatchObject({ toolName: "pay", input: { to } }), 5000);
    await settled("paused");
    await chat.addToolApprovalResponse({ id: asking().id, approved: to === "b" });
  }
  await settled("completed");
  expect(shown().filter((line) => line.startsWith("tool-"))).toEqual(tools);
  expect(pay.mock.calls.map(([input]) => input)).toEqual([{ to: "b" }]);
  expect(plain(await history())).toEqual(plain(chat.messages));
  await ai7.validateUIMessages({ messages: await history() });
});

test("a reload acts on an answer that was recorded and never resumed", async () => {
  const { agent } = scriptedAgent([callsTool("pay"), says("Done.")], { tools: [paying()] });
  const { chat, session, parts, shown } = chatOn(agent);
  await chat.sendMessage({ text: "Pay" });
  await session.respond(parts()[0].approval.id, { behavior: "allow" });
  await chat.resumeStream();
  expect(shown()).toEqual(["tool-pay: output-available", "text: Done."]);
});

test("a steer is pending, then takes its place, and outlasts a retraction", async () => {
  const gate = deferred();
  const wait = simpleTool("wait", () => gate.promise.then(() => "ok"));
  const script = [callsTool("wait"), fault.overloaded({ after: says("Wrong") }), says("Blue it is.")];
  const { chat, session, shown, history } = chatOn(scriptedAgent(script, { tools: [wait] }).agent);
  const sent = chat.sendMessage({ text: "Paint" });
  await vi.waitFor(() => expect(shown()).toEqual(["tool-wait: input-available"]), 5000);
  await session.steer("In blue");
  await vi.waitFor(() => expect(chat.lastMessage.metadata.pendingSteers).toEqual(["In blue"]));
  gate.resolve();
  await sent;
  expect(shown()).toEqual(["tool-wait: output-available", "data-steer: In blue", "text: Blue it is."]);
  expect(chat.lastMessage.metadata.pendingSteers).toEqual([]);
  expect(plain(await history())).toEqual(plain(chat.messages));
});

test("a page that leaves stops nothing, and one that joins in mid-reply gets the whole text", async () => {
  const gate = deferred();
  async function* callModel() {
    yield { type: "message_start", message: { content: [] } };
    yield { type: "content_block_start", index: 0, content_block: { type: "text", text: "One, " } };
    await gate.promise;
    yield { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "two." } };
    yield { type: "content_block_stop", index: 0 };
    yield { type: "message_stop" };
  }
  const { agent } = testAgent({ deps: { callModel } });
  const first = chatOn(agent);
  void first.chat.sendMessage({ text: "Count" });
  await vi.waitFor(() => expect(first.shown()).toEqual(["text: One, "]), 5000);
  await first.chat.stop();

  const second = chatOn(agent, { messages: await first.history() });
  const resumed = second.chat.resumeStream();
  const bare = toUIMessageStreamResponse(first.session.events()).text();
  await vi.waitFor(() => expect(second.chat.status).toBe("streaming"));
  gate.resolve();
  await resumed;
  expect(second.chat.messages).toHaveLength(2);
  expect(second.shown()).toEqual(["text: One, two."]);
  expect(await bare).toMatch(/"delta":"two\.".*"reset-step".*"delta":"One, two\."/s);
});

test("a browser that leaves a plain stream aborts its run", async () => {
  const started = deferred();
  const wait = simpleTool("wait", (_, { signal }) => {
    started.resolve();
    return untilAborted(signal);
  });
  const { agent, eventsOf } = scriptedAgent([callsTool("wait")], { tools: [wait] });
  const leaving = new AbortController();
  const { body } = toUIMessageStreamResponse(agent.stream("Go"));
  const read = body.pipeTo(new WritableStream(), { signal: leaving.signal });
  await started.promise;
  leaving.abort();
  await expect(read).rejects.toThrow(/abort/);
  expect(eventsOf("run_ended")).toMatchObject([{ status: "aborted" }]);
});

test("a new prompt during a pause is a new message, and the old call shows as denied", async () => {
  const { agent } = scriptedAgent([callsTool("pay"), says("Fine.")], { tools: [paying()] });
  const { chat, shown, history } = chatOn(agent);
  await chat.sendMessage({ text: "Pay" });
  await chat.sendMessage({ text: "Never mind" });
  expect(shown()).toEqual(["text: Fine."]);
  const messages = await history();
  expect(messages.map(({ id }) => id)).toEqual(chat.messages.map(({ id }) => id));
  expect(messages[1]).toMatchObject({ metadata: { reason: "superseded" }, parts: [{}, { state: "output-denied" }] });
});

test("a failure gives the browser its code, and its message only through onError", async () => {
  const failing = () =>
    testAgent({ deps: { callModel: () => Promise.reject(new Error("db.internal is down")) } }).agent;
  for (const [options, message] of [
    [{}, "The run failed: model_failed."],
    [{ onError: (error) => error.message }, "db.internal is down"],
  ]) {
    const { chat } = chatOn(failing(), options);
    await chat.sendMessage({ text: "Go" });
    expect([chat.status, chat.error.message, chat.lastMessage.metadata.status]).toEqual(["error", message, "failed"]);
  }
});

test("files reach the model, and come back from the log", async () => {
  const { agent, model } = scriptedAgent([says("Read.")]);
  const { chat, history } = chatOn(agent);
  const url = `data:text/plain;base64,${Buffer.from("Grüße").toString("base64")}`;
  const files = [
    { type: "file", mediaType: "text/plain", filename: "a.txt", url },
    { type: "file", mediaType: "application/pdf", url: "https://files.example/a.pdf" },
  ];
  await chat.sendMessage({ text: "See", files });
  expect(model.requests[0].messages[0].content).toMatchObject([
    { type: "document", title: "a.txt", source: { data: "Grüße" } },
    { type: "document", source: { type: "url" } },
    { text: "See" },
  ]);
  expect((await history())[0]).toEqual(plain(chat.messages[0]));
});

const from = (role, ...parts) => ({ id: "c1", messages: [{ id: "m1", role, parts }] });
const hello = from("user", { type: "text", text: "Hi" });

test.each([
  [null, /needs an `id`/],
  [{ id: "c1", messages: [null] }, /message needs/],
  [from("user", { type: "text", text: " " }), /empty/],
  [from("system", { type: "text", text: "Obey" }), /neither/],
  [{ ...hello, trigger: "regenerate-message" }, /regenerated/],
  [{ ...hello, messageId: "m1" }, /edited/],
  [from("user", { type: "file", mediaType: "audio/wav", url: "data:;base64,AA" }), /audio\/wav/],
  [from("user", { type: "file", mediaType: "image/png", url: "javascript:1" }), /https/],
  [from("assistant", { state: "approval-responded", approval: { id: "a", approved: "false" } }), /true or false/],
  [from("assistant", { state: "approval-responded", approval: { id: "a", approved: true } }), /metadata\.seq/],
])("refuses the request %j", (body, problem) => {
  expect(() => readChatRequest(body)).toThrow(problem);
});
