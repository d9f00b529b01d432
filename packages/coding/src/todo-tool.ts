import { pinnedKey } from "@halyard/core";
import { defineTool, toolResult } from "@halyard/tools";

const MARKS = { pending: "[ ]", in_progress: "[~]", completed: "[x]" } as const;

export const todoTool = defineTool({
  name: "TodoWrite",
  description:
    "Replaces your to-do list, which the user can see. Use it for work of three or more steps. " +
    "Keep one item in progress, and mark each one completed as soon as it really is.",
  inputSchema: {
    type: "object",
    properties: {
      todos: {
        type: "array",
        maxItems: 100,
        items: {
          type: "object",
          properties: {
            content: { type: "string", minLength: 1, maxLength: 1000, description: 'Such as "Run the tests"' },
            status: { enum: ["pending", "in_progress", "completed"] },
            activeForm: { type: "string", maxLength: 1000, description: 'Such as "Running the tests"' },
          },
          required: ["content", "status"],
        },
      },
    },
    required: ["todos"],
  },
  // It changes nothing but the session's own log. Two lists in one reply must still land in order.
  isReadOnly: true,
  isConcurrencySafe: false,
  renderToolUseMessage: () => "Update the to-do list",
  call({ todos }, { state }) {
    const open = todos.filter(({ status }) => status !== "completed").length;
    const list = todos.map(({ status, content }) => `${MARKS[status]} ${content}`).join("\n");
    state.set(pinnedKey("todos"), open > 0 ? `Your to-do list:\n${list}` : null);
    return toolResult({ content: `Saved. ${open} of ${todos.length} are still open.`, data: { todos } });
  },
});
