import { type AgentEvent, textOf } from "@halyard/core";

const MAX_LINE_CHARS = 200;

/** Without control characters, so that nothing which a model or a tool says can drive the terminal. */
export function inert(text: string): string {
  return text.replaceAll(/[^\P{Cc}\n\t]/gu, "");
}

export function oneLine(text: string): string {
  return inert(text.slice(0, MAX_LINE_CHARS)).replaceAll(/\s+/g, " ");
}

/** Gives what a pane shows for each event of one run. */
export function display(): (event: AgentEvent) => string {
  let hasStreamed = false;
  return (event) => {
    if (event.type === "request_started") hasStreamed = false;
    if (event.type === "text_delta") {
      hasStreamed = true;
      return inert(event.text);
    }
    if (event.type === "message" && event.origin === "model") {
      return `${hasStreamed ? "" : inert(textOf(event.message.content))}\n`;
    }
    if (event.type === "tool_started") return `> ${oneLine(event.summary)}\n`;
    return event.type === "tool_finished" ? `  ${oneLine(textOf(event.content))}\n` : "";
  };
}
