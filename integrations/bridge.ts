// Makes a typed `ooo …` run Ouroboros with no model call, in Pi, OMP and GJC.
// `ouroboros setup` installs this file, and fills in the next two constants.
import { execFile } from "node:child_process";

const PROGRAM = "ouroboros";
const VARIABLES = {};
const NOT_OURS = 78;
// OMP gives a handler 30 seconds. Slower output is shown when it comes.
const PATIENCE_MS = 25_000;

type Context = { cwd: string };
type Host = {
  on(event: "input", handler: (event: { text: string }, context: Context) => Promise<unknown>): void;
  sendMessage?(message: { customType: string; content: string; display: boolean }): void;
};

function dispatch(text: string, cwd: string): Promise<string | undefined> {
  const options = { cwd, env: { ...process.env, ...VARIABLES }, maxBuffer: 1 << 24 };
  return new Promise((resolve) => {
    const child = execFile(PROGRAM, ["dispatch", "--detach", "--", text], options, (error, out, err) => {
      resolve(error?.code === NOT_OURS ? undefined : `${out}${error ? err || error.message : ""}`);
    });
    child.stdin?.end();
  });
}

export default function bridge(host: Host): void {
  host.on("input", async ({ text }, { cwd }) => {
    if (!/^\s*\/?ooo\b/i.test(text)) return undefined;
    const shown = dispatch(text, cwd).then((content) => {
      if (content !== undefined) host.sendMessage?.({ customType: "ouroboros", content, display: true });
      return content;
    });
    const late = new Promise<string>((resolve) => setTimeout(resolve, PATIENCE_MS, "Working…").unref());
    const content = await Promise.race([shown, late]);
    // Pi reads `action`, the others `handled`. GJC shows `text`, where OMP would send it to the model.
    const reply = host.sendMessage ? {} : { text: content };
    return content === undefined ? undefined : { action: "handled", handled: true, ...reply };
  });
}
