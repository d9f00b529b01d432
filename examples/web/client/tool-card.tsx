import type { ChatAddToolApproveResponseFunction, ToolUIPart } from "ai";
import type { Tools } from "./use-session.js";

export type OnAnswer = ChatAddToolApproveResponseFunction;
type Part = ToolUIPart<Tools>;

const LABELS = {
  "input-streaming": "Starting",
  "input-available": "Running",
  "approval-requested": "Needs approval",
  "approval-responded": "Answered",
  "output-available": "Done",
  "output-error": "Failed",
  "output-denied": "Denied",
};

export function ToolCard({ part, onAnswer }: { part: Part; onAnswer: OnAnswer }) {
  const name = part.type.slice("tool-".length);
  const diff = diffOf(part);
  const isAsking = part.state === "approval-requested";
  // The title is a summary. Whoever approves sees the whole input.
  const text = part.output?.text ?? part.errorText ?? inputText(part, diff.length > 0);
  return (
    <details className={`tool ${part.state}`} open={isAsking || diff.length > 0 || part.state === "output-error"}>
      <summary>
        <b>{name}</b>
        <code>{visible(part.title?.replace(`${name} `, "") ?? "")}</code>
        <span>{LABELS[part.state]}</span>
      </summary>
      {!(part.output && diff.length > 0) && <pre>{visible(text)}</pre>}
      {diff.length > 0 && (
        <pre className="diff">
          {diff.map((line, index) => (
            <span key={index} data-sign={line[0]}>
              {visible(line)}
            </span>
          ))}
        </pre>
      )}
      {isAsking && (
        <div className="answers">
          <button type="button" onClick={() => void onAnswer({ id: part.approval.id, approved: false })}>
            Deny
          </button>
          <button
            type="button"
            className="primary"
            onClick={() => void onAnswer({ id: part.approval.id, approved: true })}
          >
            Approve
          </button>
        </div>
      )}
    </details>
  );
}

/** The patch that was made, or before that the change that is asked for. */
function diffOf({ output, input }: Part): string[] {
  const { structuredPatch } = (output?.data ?? {}) as { structuredPatch?: { oldStart: number; lines: string[] }[] };
  if (structuredPatch?.length)
    return structuredPatch.flatMap(({ oldStart, lines }) => [`@ line ${oldStart}`, ...lines]);
  const marked = (sign: string, text: unknown) =>
    typeof text === "string" ? text.split("\n").map((line) => sign + line) : [];
  return [...marked("-", input?.old_string), ...marked("+", input?.new_string), ...marked("+", input?.content)];
}

function inputText({ input }: Part, hasDiff: boolean): string {
  return Object.entries(input ?? {})
    .filter(([key]) => !(hasDiff && ["old_string", "new_string", "content"].includes(key)))
    .map(([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join("\n");
}

/** Control and direction characters could make a command read as something that it is not. */
function visible(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, "�");
}
