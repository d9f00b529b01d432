import type { AuditRecord } from "./records.js";

/** One line of the page. Every member is plain text, and is escaped in `rowHtml` alone. */
interface Row {
  readonly tone: "person" | "model" | "tool" | "good" | "wait" | "bad" | "quiet";
  readonly label: string;
  readonly title: string;
  readonly body?: unknown;
}

/** A longer body starts folded. */
const OPEN_BODY_CHARS = 400;

const DECISIONS = { allow: ["good", "Allowed"], ask: ["wait", "Asked"], deny: ["bad", "Denied"] } as const;

const STYLE = `
:root { color-scheme: light dark; --line: #8884; --dim: light-dark(#5b6470, #9aa4b0); }
body { font: 14px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.4rem; margin: 0; } h2 { font-size: 1.1rem; margin: 2rem 0 .5rem; }
h1, h2, td { overflow-wrap: anywhere; unicode-bidi: isolate; }
p, th, summary, .when, .number { color: var(--dim); }
table { width: 100%; border-collapse: collapse; }
th { text-align: left; font-weight: 500; }
th, td { padding: .35rem .6rem; vertical-align: top; border-bottom: 1px solid var(--line); }
.when, .number, .label { white-space: nowrap; width: 1%; font-variant-numeric: tabular-nums; }
.number { text-align: right; }
.label { color: var(--tone); font-weight: 600; border-left: 3px solid var(--tone); }
.day td { font-weight: 600; padding-top: 1rem; }
pre { font: 12.5px/1.45 ui-monospace, monospace; white-space: pre-wrap; margin: .3rem 0; padding: .4rem .6rem;
  background: #8881; border-radius: 4px; }
summary { cursor: pointer; }
.person { --tone: light-dark(#1d5fc2, #7db1ff); } .model { --tone: light-dark(#7444c0, #c0a0ff); }
.tool { --tone: light-dark(#0b7285, #5fd0e3); } .good { --tone: light-dark(#1a7f37, #56d364); }
.wait { --tone: light-dark(#946200, #e3b341); } .bad { --tone: light-dark(#c62828, #ff8585); }
.quiet { --tone: var(--dim); }
@media (max-width: 40rem) { th, td { padding: .3rem; } .label { white-space: normal; min-width: 4.5rem; } .seq { display: none; } }
`;

/** A page with no script, whose policy lets it load nothing. */
export function timeline(sessionId: string, records: readonly AuditRecord[]): string {
  const bySession = new Map<string, AuditRecord[]>([[sessionId, []]]);
  for (const record of records) {
    const own = bySession.get(record.sessionId) ?? [];
    bySession.set(record.sessionId, own);
    own.push(record);
  }
  const sections = [...bySession].map(([id, own]) => {
    const heading = id === sessionId ? `<h1>Session ${escaped(id)}</h1>` : `<h2>Subagent ${escaped(id)}</h2>`;
    return `${heading}\n<p>${escaped(totals(own))}</p>\n${table(own)}`;
  });
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Audit of ${escaped(sessionId)}</title>
<style>${STYLE}</style>
${sections.join("\n")}
</html>
`;
}

function totals(records: readonly AuditRecord[]): string {
  const count = (test: (record: AuditRecord) => boolean): number => records.filter(test).length;
  const costUsd = records.reduce(
    (sum, record) => sum + ("costUsd" in record && record.type !== "run_ended" ? record.costUsd : 0),
    0,
  );
  return [
    `Runs: ${count(({ type }) => type === "run_started")}`,
    `Calls run: ${count(({ type }) => type === "tool_started")}`,
    `Denied: ${count((record) => record.type === "decision" && record.behavior === "deny")}`,
    `Cost: ${dollars(costUsd)}`,
  ].join(" · ");
}

function table(records: readonly AuditRecord[]): string {
  const rows = records.map((record, at) => {
    const day = record.time.slice(0, 10);
    const isNewDay = day !== records[at - 1]?.time.slice(0, 10);
    return (isNewDay ? `<tr class="day"><td colspan="6">${escaped(day)}</td></tr>\n` : "") + rowHtml(record);
  });
  const head =
    '<tr><th class="number seq">#</th><th>UTC</th><th colspan="2">What happened</th><th class="number">Took</th><th class="number">Cost</th></tr>';
  return `<table>\n${head}\n${rows.join("\n")}\n</table>`;
}

function rowHtml(record: AuditRecord): string {
  const { tone, label, title, body = "" } = rowOf(record);
  const text = typeof body === "string" ? body : JSON.stringify(body, null, 2);
  const pre = text === "" ? "" : `<pre>\n${escaped(text)}</pre>`;
  const detail =
    text.length > OPEN_BODY_CHARS || record.type === "note"
      ? `<details><summary>${text.length} characters</summary>${pre}</details>`
      : pre;
  const cells = [
    `<td class="number seq">${escaped(String(record.seq))}</td>`,
    `<td class="when">${escaped(record.time.slice(11, 19))}</td>`,
    `<td class="label">${escaped(label)}</td>`,
    `<td>${escaped(title)}${detail}</td>`,
    `<td class="number">${"durationMs" in record ? duration(record.durationMs) : ""}</td>`,
    `<td class="number">${"costUsd" in record ? dollars(record.costUsd) : ""}</td>`,
  ];
  return `<tr class="${tone}">${cells.join("")}</tr>`;
}

function rowOf(record: AuditRecord): Row {
  const by = "by" in record && record.by !== undefined ? ` by ${record.by}` : "";
  switch (record.type) {
    case "run_started":
      return {
        tone: "quiet",
        label: "Run",
        title: `Started${by}${record.requestId ? `, request ${record.requestId}` : ""}`,
      };
    case "run_resumed":
      return { tone: "quiet", label: "Run", title: "Resumed" };
    case "prompt":
    case "steer":
      return {
        tone: "person",
        label: record.type === "prompt" ? "Prompt" : "Steer",
        title: `Sent${by}`,
        body: record.text,
      };
    case "reply":
      return { tone: "model", label: "Reply", title: record.model, body: record.text };
    case "request_failed":
      return { tone: "bad", label: "Discarded", title: record.reason };
    case "side_request":
      return { tone: "model", label: "Side request", title: `${record.purpose}, ${record.model}` };
    case "decision": {
      const [tone, label] = DECISIONS[record.behavior];
      return {
        tone,
        label,
        title: `${record.toolName}, decided by ${record.source}${record.by ? ` ${record.by}` : ""}: ${record.reason}`,
      };
    }
    case "approval_requested":
      return { tone: "wait", label: "Waiting", title: `${record.toolName} needs approval`, body: record.input };
    case "approval_answered": {
      const title = `${record.toolName ?? "A call"} ${record.behavior === "allow" ? "approved" : "refused"}${by}`;
      return { tone: "person", label: "Answer", title, body: record.updatedInput ?? record.message };
    }
    case "tool_started":
      return { tone: "tool", label: "Call", title: record.summary, body: record.input };
    case "tool_finished":
      if (record.didRun)
        return {
          tone: record.isError ? "bad" : "tool",
          label: record.isError ? "Error" : "Result",
          title: record.toolName,
          body: record.text,
        };
      return { tone: "bad", label: "Not run", title: `${record.toolName}: ${record.text}`, body: record.input };
    case "mode_changed":
      return { tone: "person", label: "Mode", title: record.mode };
    case "compacted":
      return { tone: "quiet", label: "Compacted", title: `${record.level}, ${record.trigger}` };
    case "note":
      return { tone: "quiet", label: "Note", title: record.name, body: record.data };
    case "run_ended": {
      const tone = record.status === "completed" ? "good" : record.status === "paused" ? "wait" : "bad";
      return { tone, label: "Run total", title: `${record.status} (${record.reason})`, body: record.message };
    }
  }
}

function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60_000)} min`;
}

function dollars(usd: number): string {
  return `$${usd.toFixed(4)}`;
}

/** Marks that reorder text are spelled out, since they could make a command read as another. */
function escaped(text: string): string {
  return text
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);
}
