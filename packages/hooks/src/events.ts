import type { Json, JsonObject } from "@halyard/core";

interface ToolFields {
  tool_name: string;
  tool_input: JsonObject;
  tool_use_id: string;
}

interface StopFields {
  stop_hook_active: boolean;
  last_assistant_message: string;
}

interface AgentFields {
  agent_id: string;
  agent_type: string;
}

interface TaskFields {
  task_id: string;
  task_subject: string;
  task_description?: string;
}

/** What each event adds to the common input. */
export interface EventFields {
  PreToolUse: ToolFields;
  PermissionRequest: ToolFields & { permission_suggestions: JsonObject[] };
  PermissionDenied: ToolFields & { reason: string };
  PostToolUse: ToolFields & { tool_response: Json; duration_ms: number };
  PostToolUseFailure: ToolFields & { error: string; is_interrupt: boolean; duration_ms: number };
  PostToolBatch: { tool_calls: (ToolFields & { tool_response: Json })[] };
  PostModelReply: { model: string; stop_reason: string; text: string; content: JsonObject[]; usage: JsonObject };
  UserPromptSubmit: { prompt: string };
  UserPromptExpansion: { command_name: string; command_args: string; expansion_type: string; prompt: string };
  PreSkillShellCommand: Omit<ToolFields, "tool_use_id"> & { command_name: string; invoked_by: string };
  SessionStart: { source: "startup" | "resume" | "compact" | "fork"; model: string };
  SessionEnd: { reason: "other" };
  Setup: { trigger: "init" | "maintenance" };
  Stop: StopFields;
  StopFailure: { error: string; error_details: string };
  SubagentStart: AgentFields;
  SubagentStop: AgentFields & StopFields & { agent_transcript_path: string };
  PreCompact: { trigger: "manual" | "auto"; custom_instructions?: string | null };
  PostCompact: { trigger: "manual" | "auto"; compact_summary: string };
  Notification: { notification_type: string; message: string; title: string };
  TaskCreated: TaskFields;
  TaskCompleted: TaskFields;
  TeammateIdle: { teammate_name: string; team_name: string };
  InstructionsLoaded: { file_path: string; memory_type: string; load_reason: string };
  CwdChanged: { old_cwd: string; new_cwd: string };
  FileChanged: { file_path: string; event: "add" | "change" | "unlink" };
  WorktreeCreate: { name: string };
  WorktreeRemove: { worktree_path: string };
  Elicitation: { mcp_server_name: string; message: string; requested_schema?: JsonObject };
  ElicitationResult: { mcp_server_name: string; action: string; content?: JsonObject };
}

export type HookEvent = keyof EventFields;

export interface EventTraits {
  /** The field that matchers are tried on. Without one, they are ignored. */
  readonly matched?: string;
  /** A hook that fails blocks, unless it opts out. */
  readonly isGuard?: boolean;
  /** Plain text on standard output is for the model. */
  readonly takesText?: boolean;
  readonly hasEnvFile?: boolean;
  readonly hasTranscript?: boolean;
  /** Seconds. */
  readonly timeout?: number;
}

/** How long hooks may hold up something that is already ending. */
export const CLOSING_SECONDS = 1.5;

const TRAITS: Readonly<Record<string, EventTraits>> = {
  ...({
    PreToolUse: { matched: "tool_name", isGuard: true },
    PermissionRequest: { matched: "tool_name", isGuard: true },
    PermissionDenied: { matched: "tool_name" },
    PostToolUse: { matched: "tool_name" },
    PostToolUseFailure: { matched: "tool_name" },
    PostToolBatch: {},
    PostModelReply: {},
    UserPromptSubmit: { isGuard: true, takesText: true, timeout: 30 },
    UserPromptExpansion: { matched: "command_name", takesText: true },
    PreSkillShellCommand: { matched: "tool_name", isGuard: true },
    SessionStart: { matched: "source", takesText: true, hasEnvFile: true },
    SessionEnd: { matched: "reason", timeout: CLOSING_SECONDS },
    Setup: { matched: "trigger", hasEnvFile: true },
    Stop: { hasTranscript: true },
    StopFailure: { matched: "error" },
    SubagentStart: { matched: "agent_type" },
    SubagentStop: { matched: "agent_type", hasTranscript: true },
    PreCompact: { matched: "trigger", hasTranscript: true },
    PostCompact: { matched: "trigger" },
    Notification: { matched: "notification_type" },
    TaskCreated: {},
    TaskCompleted: {},
    TeammateIdle: {},
    InstructionsLoaded: { matched: "load_reason" },
    CwdChanged: { hasEnvFile: true },
    FileChanged: { matched: "file_path", hasEnvFile: true },
    WorktreeCreate: { isGuard: true, takesText: true },
    WorktreeRemove: { isGuard: true },
    Elicitation: { matched: "mcp_server_name" },
    ElicitationResult: { matched: "mcp_server_name" },
  } satisfies Record<HookEvent, EventTraits>),
  // Files hold these too. They fire only if an extension announces a milestone of that name.
  ConfigChange: { matched: "source" },
  DirectoryAdded: { matched: "source" },
  MessageDisplay: { timeout: 10 },
  PreModelSwitch: {},
  PostModelSwitch: { takesText: true },
  Interrupt: {},
};

export function isKnownEvent(name: string): boolean {
  return Object.hasOwn(TRAITS, name);
}

export function traitsOf(name: string): EventTraits {
  return TRAITS[name] ?? {};
}
