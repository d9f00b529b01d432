const subject = { type: "string", pattern: "\\S", maxLength: 500, description: 'Such as "Run the tests"' } as const;
const description = { type: "string", maxLength: 50_000, description: "All that its owner needs to know" } as const;
const activeForm = { type: "string", maxLength: 500, description: 'Such as "Running the tests"' } as const;
const ids = { type: "array", maxItems: 1000, items: { type: "string" } } as const;

export const NEW_TASK = {
  subject,
  description,
  activeForm,
  blockedBy: { ...ids, description: "Ids of tasks that must be completed first" },
  metadata: { type: "object" },
} as const;

export const TASK_CHANGES = {
  subject,
  description,
  activeForm,
  status: { enum: ["pending", "in_progress", "completed", "deleted"] },
  owner: { type: "string", maxLength: 500, description: 'Assigns a task that has no owner. "" removes the owner' },
  addBlockedBy: { ...ids, description: "Ids of tasks that this one waits for" },
  addBlocks: { ...ids, description: "Ids of tasks that wait for this one" },
  metadata: { type: "object", description: "Merged into the task's. null removes a key" },
} as const;
