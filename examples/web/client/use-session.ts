import { type UIMessage, useChat } from "@ai-sdk/react";
import { lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";
import type { ChatData, ChatMetadata, ChatToolOutput } from "halyard/ai-sdk";
import { useEffect, useRef, useState } from "react";

export type Tools = Record<string, { input: Record<string, unknown>; output: ChatToolOutput }>;
export type Message = UIMessage<ChatMetadata, ChatData, Tools>;

/** `useChat`, kept in step with the session's log across reloads, restarts and tabs. */
export function useSession(id: string) {
  const chat = useChat<Message>({ id, sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses });
  const { setMessages, resumeStream, clearError } = chat;
  const isRunning = chat.status === "submitted" || chat.status === "streaming";
  const [isOnline, setIsOnline] = useState(true);
  const [changeCount, setChangeCount] = useState(0);
  const loadedCount = useRef(0);

  useEffect(() => {
    const changes = new EventSource(`/api/chat/${id}/changes`);
    changes.onmessage = () => setChangeCount((count) => count + 1);
    changes.onerror = () => setIsOnline(false);
    changes.onopen = () => {
      setIsOnline(true);
      clearError();
    };
    return () => changes.close();
  }, [id, clearError]);

  // While a stream is open it has the news. Otherwise load the messages, and join a run that is under way.
  useEffect(() => {
    if (isRunning || loadedCount.current === changeCount) return;
    const outdated = new AbortController();
    const load = async () => {
      const response = await fetch(`/api/chat/${id}/messages`, { signal: outdated.signal });
      const messages: Message[] = await response.json();
      loadedCount.current = changeCount;
      setMessages((shown) => (isStillAsking(shown.at(-1), messages.at(-1)) ? shown : messages));
      if (messages.at(-1)?.metadata?.status === "running") await resumeStream();
    };
    // If the server is away, the next connection brings another try.
    load().catch(() => {});
    return () => outdated.abort();
  }, [id, changeCount, isRunning, setMessages, resumeStream]);

  async function post(action: string, body = ""): Promise<void> {
    const response = await fetch(`/api/chat/${id}/${action}`, { method: "POST", body });
    if (!response.ok) throw new Error(await response.text());
  }
  // `chat.stop` would only close the stream, and the run would go on.
  return { ...chat, isRunning, isOnline, steer: (text: string) => post("steer", text), stop: () => post("stop") };
}

/** An answer stays in the page until its step has all of them, so a load that brings nothing new must not undo it. */
function isStillAsking(shown?: Message, loaded?: Message): boolean {
  const isAsking = shown?.parts.some((part) => "state" in part && part.state === "approval-requested") ?? false;
  return isAsking && shown?.metadata?.seq === loaded?.metadata?.seq;
}
