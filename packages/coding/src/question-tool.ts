import { defineTool, toolResult } from "@halyard/tools";

/** The host answers by allowing the call with `updatedInput: { ...input, answers }`. */
export const questionTool = defineTool({
  name: "AskUserQuestion",
  description:
    "Asks the user to choose, when the choice is theirs and you cannot go on well without it. " +
    "Work stops until they answer, so do not ask what you can find out. They can always answer in their own words.",
  inputSchema: {
    type: "object",
    properties: {
      questions: {
        type: "array",
        minItems: 1,
        maxItems: 4,
        items: {
          type: "object",
          properties: {
            question: { type: "string", minLength: 1 },
            header: { type: "string", description: "A label of a word or two" },
            options: {
              type: "array",
              minItems: 2,
              maxItems: 4,
              items: {
                type: "object",
                properties: { label: { type: "string" }, description: { type: "string" } },
                required: ["label"],
              },
            },
            multiSelect: { type: "boolean" },
          },
          required: ["question", "options"],
        },
      },
      answers: {
        type: "object",
        additionalProperties: { type: ["string", "array"], items: { type: "string" } },
        description: "Filled in by the user. Leave it out",
      },
    },
    required: ["questions"],
  },
  isReadOnly: true,
  isConcurrencySafe: false,
  isClearable: false,
  requiresUserApproval: true,
  validateInput({ questions }, { run, toolUseId }) {
    if (run.view.openCalls.some(({ id, input }) => id === toolUseId && input.answers !== undefined)) {
      return "Only the user gives `answers`. Ask again without them.";
    }
    const isEachDifferent = new Set(questions.map(({ question }) => question)).size === questions.length;
    return isEachDifferent ? undefined : "Two questions have the same text.";
  },
  renderToolUseMessage: ({ questions }) => questions.map(({ question }) => question).join("\n"),
  call({ questions, answers = {} }) {
    const pairs = questions.map(({ question }) => {
      const answer = Object.hasOwn(answers, question) ? [answers[question]].flat().join(", ") : "";
      return [question, answer] as const;
    });
    return toolResult({
      content: pairs
        .map(([question, answer]) => `${question}\n${answer ? `Answer: ${answer}` : "No answer."}`)
        .join("\n\n"),
      data: { answers: Object.fromEntries(pairs) },
    });
  },
});
