// Runs the install scripts of the packages in the folders that it is given, except those named
// after `--except`. The managers' own commands for this would run the project's scripts too, and
// would stop at the first download that fails. If tests need such a package, they will say so.
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const words = process.argv.slice(2);
const folders = words.slice(0, words.indexOf("--except"));
const excepted = words.slice(folders.length + 1);

// Browsers go to the user's cache, which is lent as it is.
const env = {
  ...process.env,
  CYPRESS_INSTALL_BINARY: "0",
  PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD: "1",
  PUPPETEER_SKIP_DOWNLOAD: "1",
};
// Most builds of Node come with the headers that node-gyp would download.
const nodeFolder = path.resolve(process.execPath, "../..");
if (fs.existsSync(path.join(nodeFolder, "include/node/common.gypi"))) {
  env.npm_config_nodedir = nodeFolder;
}

// Links lead to the project's own packages, or to ones that are found in their real place too.
function subfolders(folder) {
  if (!fs.existsSync(folder)) return [];
  const entries = fs.readdirSync(folder, { withFileTypes: true });
  return entries.filter((entry) => entry.isDirectory()).map((entry) => entry.name);
}

function buildAllIn(modules) {
  for (const name of subfolders(modules)) {
    const folder = path.join(modules, name);
    if (name === ".pnpm" || name === ".bun") {
      for (const one of subfolders(folder)) buildAllIn(path.join(folder, one, "node_modules"));
    } else if (name.startsWith("@")) {
      for (const one of subfolders(folder)) build(path.join(folder, one), `${name}/${one}`);
    } else {
      build(folder, name);
    }
  }
}

function build(folder, name) {
  const manifest = path.join(folder, "package.json");
  if (excepted.includes(name) || !fs.existsSync(manifest)) return;
  buildAllIn(path.join(folder, "node_modules"));

  const text = fs.readFileSync(manifest, "utf8").trimStart();
  const { name: realName, scripts, gypfile } = JSON.parse(text);
  if (excepted.includes(realName)) return;
  const events = ["preinstall", "install", "postinstall"].filter((event) => scripts?.[event]);
  const commands = events.map((event) => ["run", event]);
  const compilesItself = scripts?.preinstall || scripts?.install || gypfile === false;
  if (!compilesItself && fs.existsSync(path.join(folder, "binding.gyp"))) {
    commands.unshift(["exec", "--call", "node-gyp rebuild"]);
  }

  const options = { cwd: folder, env, stdio: ["ignore", "inherit", "inherit"], timeout: 300_000 };
  const succeeds = (command) =>
    spawnSync("npm", [...command, "--ignore-scripts", "--prefix", "."], options).status === 0;
  if (!commands.every(succeeds)) console.error(`${name} could not be built`);
}

folders.forEach(buildAllIn);
