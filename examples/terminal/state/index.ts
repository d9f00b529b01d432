import type { AgentEvent, PermissionMode } from "halyard";
import type { ThemeName } from "../themes.js";
import { type AgentNode, newAgent, reduceAgents } from "./agent-tree.js";
import { type Dialog, type MenuKey, type OpenDialog, reduceDialog } from "./dialog.js";
import { type EditKey, type Editor, emptyEditor, reduceEditor } from "./editor.js";
import { newStatus, reduceStatus, type Status } from "./status.js";
import { emptyTranscript, reduceTranscript, type Tone, type Transcript, withNotice } from "./transcript.js";

/** All that is on the screen. */
export interface State {
  readonly transcript: Transcript;
  readonly status: Status;
  readonly agents: AgentNode;
  readonly editor: Editor;
  /** The first is shown. Subagents can ask at the same time. */
  readonly dialogs: readonly OpenDialog[];
  readonly theme: ThemeName;
}

export type Action =
  | { readonly type: "event"; readonly event: AgentEvent; readonly now: number }
  | { readonly type: "session_opened" }
  | { readonly type: "phase_set"; readonly phase: "idle" | "working" }
  | { readonly type: "mode_set"; readonly mode: PermissionMode }
  | { readonly type: "theme_set"; readonly theme: ThemeName }
  | { readonly type: "notice"; readonly tone: Tone; readonly text: string }
  | { readonly type: "edited"; readonly key: EditKey }
  | { readonly type: "dialog_opened"; readonly id: number; readonly dialog: Dialog }
  | { readonly type: "dialog_closed"; readonly id: number }
  | { readonly type: "menu_moved"; readonly key: MenuKey };

export function newState(model: string, theme: ThemeName): State {
  const status = newStatus(model);
  return { transcript: emptyTranscript, status, agents: newAgent(), editor: emptyEditor, dialogs: [], theme };
}

/** Pure, so a resumed session is drawn by replaying its log through the same code. */
export function reduce(state: State, action: Action): State {
  const { transcript, status, agents, editor, dialogs } = state;
  switch (action.type) {
    case "event":
      return {
        ...state,
        transcript: reduceTranscript(transcript, action.event),
        status: reduceStatus(status, action.event, action.now),
        agents: reduceAgents(agents, action.event),
      };
    case "session_opened":
      return {
        ...newState(status.model, state.theme),
        editor,
        transcript: { ...emptyTranscript, settled: transcript.settled },
      };
    case "phase_set":
      return { ...state, status: { ...status, phase: action.phase } };
    case "mode_set":
      return { ...state, status: { ...status, mode: action.mode } };
    case "theme_set":
      return { ...state, theme: action.theme };
    case "notice":
      return { ...state, transcript: withNotice(transcript, action.tone, action.text) };
    case "edited":
      return { ...state, editor: reduceEditor(editor, action.key) };
    case "dialog_opened":
      return { ...state, dialogs: [...dialogs, { id: action.id, dialog: action.dialog, cursor: 0, ticked: [] }] };
    case "dialog_closed":
      return { ...state, dialogs: dialogs.filter(({ id }) => id !== action.id) };
    case "menu_moved":
      return { ...state, dialogs: dialogs.map((open, index) => (index === 0 ? reduceDialog(open, action.key) : open)) };
  }
}
