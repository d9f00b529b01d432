import type { Agent, Session } from "halyard";
import { chatResponse, readChatRequest, resumeChatResponse, toUIMessages } from "halyard/ai-sdk";
import type { Routes } from "./serve.js";

/** There is one user here. With more, check who is asking, and give each session a `tenant`. */
export function chatRoutes(agent: Agent, newFolder: () => Promise<string>): Routes {
  return {
    // These two are the ones that `useChat` calls.
    "POST /api/chat": async (request) => {
      const chat = readChatRequest(await request.json());
      // The log keeps the folder, so only a new session needs one.
      const isNew = (await agent.session({ id: chat.id }).messages()).length === 0;
      return chatResponse(agent.session({ id: chat.id, cwd: isNew ? await newFolder() : undefined }), chat);
    },
    "GET /api/chat/:id/stream": (_, id) => resumeChatResponse(agent.session({ id })),

    "GET /api/chat/:id/messages": async (_, id) =>
      Response.json(await toUIMessages(agent.session({ id }).events({ follow: false }))),
    "GET /api/chat/:id/changes": (_, id, closed) => {
      const body = ReadableStream.from(changes(agent.session({ id }), closed));
      return new Response(body, { headers: { "content-type": "text/event-stream" } });
    },
    "POST /api/chat/:id/steer": async (request, id) => {
      await agent.session({ id }).steer(await request.text());
      return new Response();
    },
    "POST /api/chat/:id/stop": async (_, id) => {
      await agent.session({ id }).abort();
      return new Response();
    },
  };
}

/** Tells a page when a run starts or stops, whoever caused it: another tab, a late steer or a restart. */
async function* changes(session: Session, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  yield Buffer.from("retry: 500\ndata: connected\n\n");
  for await (const { type } of session.events({ signal })) {
    if (type === "run_started" || type === "run_resumed" || type === "run_ended")
      yield Buffer.from(`data: ${type}\n\n`);
  }
}
