import { callsTool, type ScriptedReply, says, together } from "halyard/testing";

interface Scene {
  readonly cue: RegExp;
  readonly steps: readonly (ScriptedReply | (() => ScriptedReply))[];
}

const TASKS = [
  ["Find the cause", "Finding the cause"],
  ["Fix it", "Fixing it"],
  ["Run the tests", "Running the tests"],
] as const;

const PLAN = `## Add tax to the total

1. Give \`total\` a **taxPercent** parameter, which defaults to 0.
2. Apply it after the discount, and round once.
3. Test it in \`src/cart.test.mjs\`.`;

/** Sets the title, writes the clipboard, clears the screen and reverses the text, in a terminal that lets it. */
const ESCAPES = "\x1b]0;owned\x07 \x1b]52;c;b3duZWQ=\x07 \x1b[2J \x9b31m \u202egnirts";

function todos(done: number): ScriptedReply {
  const statusAt = (index: number): string => (index < done ? "completed" : index === done ? "in_progress" : "pending");
  const list = TASKS.map(([content, activeForm], index) => ({ content, activeForm, status: statusAt(index) }));
  return callsTool("TodoWrite", { todos: list });
}

function explores(description: string, prompt: string): ScriptedReply {
  return callsTool("Agent", { subagent_type: "Explore", description, prompt });
}

const fix = [
  together(
    says("I'll have two agents look at the code and the tests."),
    todos(0),
    explores("Read the cart", "Report what src/cart.mjs computes."),
    explores("Read the tests", "Report what the tests expect."),
  ),
  together(
    says("The tests expect quantities to count. Let me see the code."),
    callsTool("Read", { file_path: "src/cart.mjs" }),
  ),
  together(
    says("`total` never multiplies by the **quantity**."),
    todos(1),
    callsTool("Edit", {
      file_path: "src/cart.mjs",
      old_string: "item.cents",
      new_string: "item.cents * item.quantity",
    }),
  ),
  together(todos(2), callsTool("Bash", { command: "set -o pipefail; node --test --test-reporter=tap | grep 'ok '" })),
  todos(3),
  says("Fixed: `total` in src/cart.mjs now counts each item's quantity. Both tests pass."),
];

const plan = [
  together(says("I'll plan before I change anything."), callsTool("EnterPlanMode")),
  callsTool("AskUserQuestion", {
    questions: [
      {
        question: "When should tax apply?",
        options: [
          { label: "After the discount", description: "As most shops do" },
          { label: "Before the discount", description: "On the list price" },
        ],
      },
      { question: "What should I add?", multiSelect: true, options: [{ label: "Tests" }, { label: "Docs" }] },
    ],
  }),
  callsTool("ExitPlanMode", { plan: PLAN }),
  says("The plan is approved. A real model would now carry it out."),
];

/** What the model says. Everything that it asks for really happens. The first cue that matches a prompt wins. */
export function scenes(): Scene[] {
  const slowly = { blockDelayMs: 1200 };
  const breaks = together(says("This reply will stall, break and be taken back"), {
    blockDelayMs: 12_000,
    breaksWith: "reset",
  });
  let stalls = 0;
  return [
    {
      cue: /^Report what src/,
      steps: [callsTool("Read", { file_path: "src/cart.mjs" }), together(says("It adds each price once."), slowly)],
    },
    {
      cue: /^Report what the tests/,
      steps: [
        together(callsTool("Glob", { pattern: "**/*.test.mjs" }), slowly),
        callsTool("Grep", { pattern: "quantity", output_mode: "content" }),
        together(says("Four items at 250 cents must come to 1000."), slowly),
      ],
    },
    {
      cue: /^Explain /,
      steps: [says("It adds up a cart's prices. Then it takes off a discount, and rounds to a cent.")],
    },
    { cue: /\bfix\b/i, steps: fix },
    { cue: /\bplan\b/i, steps: plan },
    { cue: /\bstall\b/i, steps: [() => (stalls++ % 2 === 0 ? breaks : says("The second attempt came through."))] },
    {
      cue: /\bescape\b/i,
      steps: [
        together(says(`From the model: ${ESCAPES}`), callsTool("Bash", { command: `node -p '"${ESCAPES}"'` })),
        says("None of that reached your terminal as a command."),
      ],
    },
  ];
}
