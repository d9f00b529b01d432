// The script as the strict mock API, in a process of its own so that its work is not measured.
import { callsTool, says, startMockApi } from "halyard/testing";
import { CALLS, moveFor } from "./script.js";

const api = await startMockApi(
  ({ request }) => {
    const call = CALLS[moveFor(request)];
    return call ? callsTool(call.name, call.input) : says("Done");
  },
  { keepRequests: false },
);
process.send?.(api.anthropic);
process.once("disconnect", () => void api.close());
