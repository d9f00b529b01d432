// All text goes in as React children, never as HTML, so neither the model nor a tool can add to the page.
import { isStaticToolUIPart } from "ai";
import { type OnAnswer, ToolCard } from "./tool-card.js";
import type { Message } from "./use-session.js";

export function MessageView({ message, onAnswer }: { message: Message; onAnswer: OnAnswer }) {
  const { role, parts, metadata } = message;
  const { status, reason } = metadata ?? {};
  return (
    <article className={role}>
      {parts.map((part, index) => (
        <PartView key={index} part={part} onAnswer={onAnswer} />
      ))}
      {status === "running" && <p className="note working">Working…</p>}
      {status === "aborted" && <p className="note">Stopped</p>}
      {(status === "failed" || status === "limit_reached") && <p className="note">Ended early: {reason}</p>}
    </article>
  );
}

function PartView({ part, onAnswer }: { part: Message["parts"][number]; onAnswer: OnAnswer }) {
  if (part.type === "text") return <p>{withCode(part.text)}</p>;
  if (part.type === "reasoning") return <p className="reasoning">{withCode(part.text)}</p>;
  if (part.type === "data-steer") return <p className="steer">{part.data.text}</p>;
  return isStaticToolUIPart(part) ? <ToolCard part={part} onAnswer={onAnswer} /> : null;
}

/** Sets what is between backticks as code. */
function withCode(text: string) {
  return text.split(/`+([^`]+)`+/).map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece));
}
