import { type FormEvent, useState } from "react";
import { createRoot } from "react-dom/client";
import { MessageView } from "./message.js";
import { useSession } from "./use-session.js";
import "./style.css";

const SUGGESTION = "A test fails. Fix it.";

function App({ id }: { id: string }) {
  const chat = useSession(id);
  const [draft, setDraft] = useState("");
  const [problem, setProblem] = useState<Error>();
  const costUsd = chat.messages.reduce((sum, { metadata }) => sum + (metadata?.costUsd ?? 0), 0);
  const { status, pendingSteers = [] } = chat.messages.at(-1)?.metadata ?? {};
  const error = problem ?? chat.error;

  function submit(event: FormEvent) {
    event.preventDefault();
    setDraft("");
    setProblem(undefined);
    if (!chat.isRunning) return void chat.sendMessage({ text: draft });
    chat.steer(draft).catch((failure: Error) => {
      setDraft(draft);
      setProblem(failure);
    });
  }

  return (
    <>
      <header>
        <h1>Halyard</h1>
        <output aria-label="Cost">${costUsd.toFixed(4)}</output>
        <a href="/">New chat</a>
      </header>
      <main>
        <fieldset className="conversation" disabled={!chat.isOnline}>
          {chat.messages.length === 0 && (
            <div className="welcome">
              <h2>What shall we work on?</h2>
              <p>Reload the page or restart the server at any point. The run goes on.</p>
              <button type="button" onClick={() => void chat.sendMessage({ text: SUGGESTION })}>
                {SUGGESTION}
              </button>
            </div>
          )}
          {chat.messages.map((message) => (
            <MessageView key={message.id} message={message} onAnswer={chat.addToolApprovalResponse} />
          ))}
          {pendingSteers.length > 0 && <p className="steer pending">{pendingSteers.join("\n")}</p>}
        </fieldset>
      </main>
      <footer>
        {(!chat.isOnline || error) && (
          <p role="alert">{chat.isOnline ? error?.message : "The server is away. Reconnecting…"}</p>
        )}
        <form onSubmit={submit}>
          <input
            aria-label="Message"
            placeholder={chat.isRunning ? "Steer the run…" : "Send a message…"}
            value={draft}
            onChange={(event) => setDraft(event.target.value)}
          />
          {(chat.isRunning || status === "paused") && (
            <button type="button" disabled={!chat.isOnline} onClick={() => void chat.stop().catch(setProblem)}>
              Stop
            </button>
          )}
          <button type="submit" className="primary" disabled={!chat.isOnline || draft.trim() === ""}>
            {chat.isRunning ? "Steer" : "Send"}
          </button>
        </form>
      </footer>
    </>
  );
}

// The address names the session, so a reload comes back to it.
if (!/^#[\w-]+$/.test(location.hash)) history.replaceState(null, "", `#${crypto.randomUUID()}`);
addEventListener("hashchange", () => location.reload());
createRoot(document.getElementById("app") as HTMLElement).render(<App id={location.hash.slice(1)} />);
