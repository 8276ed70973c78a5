#!/usr/bin/env node
// Starts the program that npm installed for this platform, and stands in for it until it ends.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { constants } from "node:os";

const require = createRequire(import.meta.url);
const isWindows = process.platform === "win32";

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(`error: ${message}`);
  process.exit(1);
}

function findProgram() {
  const platform = `${process.platform}-${process.arch}`;
  const manifest = readFileSync(new URL("package.json", import.meta.url), "utf8");
  const { name, optionalDependencies } = JSON.parse(manifest);
  if (!(`${name}-${platform}` in optionalDependencies)) {
    fail(`${name} has no program for ${platform}. Build it with Cargo.`);
  }
  try {
    return require.resolve(`${name}-${platform}/bin/ouroboros${isWindows ? ".exe" : ""}`);
  } catch {
    fail(`the program for ${platform} is missing. Install ${name} again, with --include=optional.`);
  }
}

const program = findProgram();
const words = process.argv.slice(2);

// From 22.15 Node can become the program, which is the only way that SIGKILL reaches it too.
if (!isWindows) process.execve?.(program, [program, ...words], process.env);

const child = spawn(program, words, { stdio: "inherit" });
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"])) {
  // A Windows console tells the program itself, and `kill` there would leave it no time to tidy up.
  process.on(signal, () => isWindows || child.kill(signal));
}
child.on("error", (error) => fail(`${program} does not start on this machine: ${error.message}`));
child.on("exit", (status, signal) => {
  if (signal === null) process.exit(status);
  // The status is for a signal that Node outlives, such as SIGPIPE.
  process.exitCode = 128 + constants.signals[signal];
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
