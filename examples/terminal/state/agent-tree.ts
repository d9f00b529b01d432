import type { AgentEvent } from "halyard";
import { costOf } from "./status.js";
import { typedText } from "./transcript.js";

/** The session itself, or a subagent. */
export interface AgentNode {
  readonly id: string;
  readonly label: string;
  readonly status: "running" | "completed" | "stopped";
  /** Its latest call, in words. */
  readonly activity: string;
  readonly calls: number;
  readonly costUsd: number;
  readonly children: readonly AgentNode[];
  /** Its Agent calls. A child's events do not name the call that started it, but they do repeat its prompt. */
  readonly orders: readonly { readonly prompt: unknown; readonly summary: string }[];
}

export function newAgent(id = ""): AgentNode {
  return { id, label: "", status: "running", activity: "", calls: 0, costUsd: 0, children: [], orders: [] };
}

export function reduceAgents(root: AgentNode, event: AgentEvent): AgentNode {
  if (event.type === "run_ended") return newAgent();
  return event.type === "child_event" ? reduceAt(root, event.path, event.event) : reduceNode(root, event);
}

function reduceAt(node: AgentNode, [id, ...below]: readonly string[], event: AgentEvent): AgentNode {
  if (id === undefined) return reduceNode(node, event);
  const known = node.children.find((child) => child.id === id);
  let child = reduceAt(known ?? newAgent(id), below, event);
  if (below.length === 0 && child.label === "" && event.type === "message" && event.origin === "user") {
    const prompt = typedText(event.message.content);
    child = { ...child, label: node.orders.findLast((order) => order.prompt === prompt)?.summary ?? prompt };
  }
  const children = known ? node.children.map((other) => (other === known ? child : other)) : [...node.children, child];
  return { ...node, children };
}

function reduceNode(node: AgentNode, event: AgentEvent): AgentNode {
  switch (event.type) {
    case "run_started":
    case "run_resumed":
      return { ...node, status: "running" };
    case "run_ended":
      return { ...node, status: event.status === "completed" ? "completed" : "stopped", activity: "" };
    case "tool_started": {
      const { toolName, input, summary } = event;
      const orders = toolName === "Agent" ? [...node.orders, { prompt: input.prompt, summary }] : node.orders;
      return { ...node, activity: summary, calls: node.calls + 1, orders };
    }
    default:
      return { ...node, costUsd: node.costUsd + costOf(event) };
  }
}
