#!/usr/bin/env node
// A ce-work controller that meets level 2: it has Codex do a unit in a worktree, pins all that the
// worker left, and commits that only if the host's check passes. Needs Node 20 and Git.
//
// It is a place to start, and not safe for real work: it takes no lock, caps no worker, redacts no
// secret, and rolls back by throwing away whatever changed during the check.
"use strict";

const { spawn, spawnSync } = require("node:child_process");
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const { parseArgs } = require("node:util");

const ROOT = process.env.CE_WORK_RUNS_ROOT || path.join(os.homedir(), ".cache", "ce-work-starter");
const INSTRUCTIONS = `Implement the unit below in this directory. Do not commit, and do not push.
End with one JSON object: {"terminal_status": "completed" or "blocked", "summary": "...",
"changed_files": [], "evidence": [], "scope_expansion": null}\n\n`;

// Replies

class Refusal extends Error {
  constructor(word, reason, facts = {}) {
    super(reason);
    Object.assign(this, { word, facts });
  }
}

function answer(word, body, status = 0) {
  console.log(`${word}\n${JSON.stringify(body)}`);
  process.exitCode = status;
}

// State: one manifest for each run, and one folder for each unit

function folder(...ids) {
  for (const id of ids) {
    if (!/^\w[\w.-]{0,127}$/.test(id ?? "")) throw new Refusal("REFUSED", `${id} is no id`);
  }
  return path.join(ROOT, ...ids);
}

function save(file, value) {
  fs.writeFileSync(`${file}.new`, JSON.stringify(value));
  fs.renameSync(`${file}.new`, file);
}

const read = (file) => JSON.parse(fs.readFileSync(file, "utf8"));
const manifest = (runId) => path.join(folder(runId), "manifest.json");
const saveRun = (run) => save(manifest(run.run_id), run);
const digest = (file) => createHash("sha256").update(fs.readFileSync(file)).digest("hex");

function loadRun(flags) {
  const file = manifest(flags["run-id"]);
  if (!fs.existsSync(file)) throw new Refusal("UNREADABLE", "there is no such run");
  return read(file);
}

function loadUnit(flags, ...states) {
  const run = loadRun(flags);
  const unit = run.units[flags["unit-id"]];
  if (!unit?.state) throw new Refusal("REFUSED", "there is no such unit");
  if (states.length && !states.includes(unit.state)) {
    throw new Refusal("BLOCKED", `the unit is ${unit.state}`);
  }
  return { run, unit };
}

// Git, and the host's check

function git(cwd, ...args) {
  const done = spawnSync("git", args, { cwd, encoding: "utf8", maxBuffer: Infinity });
  if (done.status !== 0) throw new Refusal("BLOCKED", `git ${args[0]}: ${done.stderr}`);
  return done.stdout.replace(/\n$/, "");
}

function requireClean(repo, head) {
  if (git(repo, "status", "--porcelain")) throw new Refusal("BLOCKED", "the checkout is dirty");
  if (git(repo, "rev-parse", "HEAD") !== head) throw new Refusal("BLOCKED", `HEAD is not ${head}`);
}

function verify(run, [program, ...args]) {
  if (!program) throw new Refusal("REFUSED", "give a check after --");
  const log = path.join(folder(run.run_id), "check.log");
  const out = fs.openSync(log, "w");
  const { status } = spawnSync(program, args, { cwd: run.repo, stdio: ["ignore", out, out] });
  const facts = { verification_exit: status ?? 127, verification_log: log };
  if (status !== 0) throw new Refusal("BLOCKED", "the check failed", facts);
  return facts;
}

// The job: a detached copy of this program, which runs the CLI and records how it ended

function job(home, model) {
  const file = (name) => path.join(home, name);
  const args = ["exec", "--json", "-s", "workspace-write", "-o", file("result.json")];
  if (model) args.push("--model", model);
  const log = fs.openSync(file("worker.log"), "w");
  const { status } = spawnSync("codex", [...args, "-"], {
    cwd: file("workspace"),
    env: { PATH: process.env.PATH, HOME: process.env.HOME, CODEX_HOME: process.env.CODEX_HOME },
    input: INSTRUCTIONS + fs.readFileSync(file("packet.md"), "utf8"),
    stdio: ["pipe", log, log],
  });
  save(file("ending.json"), status === 0 && isCompleted(file("result.json")) ? "done" : "failed");
}

function isCompleted(result) {
  try {
    return read(result).terminal_status === "completed";
  } catch {
    return false; // The worker gave no result, or one that is not JSON.
  }
}

function processState(unit) {
  const ending = path.join(unit.home, "ending.json");
  return fs.existsSync(ending) ? read(ending) : "running";
}

// Verbs

function init(flags) {
  const binding = JSON.parse(flags["binding-json"]);
  const egress = JSON.parse(flags["egress-json"]);
  if (binding.target !== "codex" || egress.route !== "codex") {
    throw new Refusal("REFUSED", "the only route is codex");
  }
  if (digest(flags.plan) !== flags["plan-digest"]) throw new Refusal("REFUSED", "wrong digest");
  const run = { run_id: flags["run-id"], repo: path.resolve(flags.repo), binding, egress, units: {} };
  if (fs.existsSync(manifest(run.run_id))) throw new Refusal("REFUSED", "that run exists");
  fs.mkdirSync(folder(run.run_id), { recursive: true, mode: 0o700 });
  saveRun(run);
  answer("READY", { run_id: run.run_id, recovery_path: folder(run.run_id) });
}

function prepare(flags) {
  const run = loadRun(flags);
  const home = folder(run.run_id, "units", flags["unit-id"]);
  if (fs.existsSync(home)) throw new Refusal("BLOCKED", "that unit has been prepared");
  requireClean(run.repo, flags.base);
  const unit = {
    state: "queued",
    home,
    attempt_id: flags["attempt-id"] ?? "attempt-1",
    base: flags.base,
    workspace: path.join(home, "workspace"),
    packet_path: path.join(home, "packet.md"),
    packet_digest: digest(flags.packet),
  };
  git(run.repo, "worktree", "add", "--detach", unit.workspace, unit.base);
  fs.copyFileSync(flags.packet, unit.packet_path);
  run.units[flags["unit-id"]] = unit;
  saveRun(run);
  answer("PREPARED", unit);
}

function start(flags) {
  const { run, unit } = loadUnit(flags, "queued");
  if (flags["attempt-id"] !== unit.attempt_id || flags["input-digest"] !== unit.packet_digest) {
    throw new Refusal("REFUSED", "that attempt was not prepared");
  }
  const args = [__filename, "job", unit.home, run.binding.model ?? ""];
  const child = spawn(process.execPath, args, { detached: true, stdio: "ignore" });
  child.unref();
  Object.assign(unit, { state: "authoring", job_id: `job-${child.pid}` });
  saveRun(run);
  answer("AUTHORING", { job_id: unit.job_id });
}

async function wait(flags) {
  const { unit } = loadUnit(flags, "authoring", "integration-pending");
  const deadline = Date.now() + 1000 * Number(flags["max-secs"]);
  while (processState(unit) === "running" && Date.now() < deadline) await sleep(20);
  if (processState(unit) !== "running") return terminalize(flags);
  const log = fs.statSync(path.join(unit.home, "worker.log"), { throwIfNoEntry: false });
  const activity = { latest_at: log?.size ? log.mtime : null };
  answer("RUNNING", { process_state: "running", activity });
}

// Git says what changed, and not the worker: one commit on the base holds its whole tree.
function terminalize(flags) {
  const { run, unit } = loadUnit(flags, "authoring", "integration-pending");
  const facts = { process_state: processState(unit), job_id: unit.job_id };
  if (facts.process_state !== "done") throw new Refusal("BLOCKED", "no completed result", facts);
  if (!unit.transport) {
    const { workspace, base } = unit;
    git(workspace, "add", "--all");
    const tree = git(workspace, "write-tree");
    const changed = git(workspace, "diff-tree", "-r", "-z", "--name-only", base, tree);
    if (!changed) throw new Refusal("BLOCKED", "the worker changed nothing", facts);
    const commit = git(workspace, "commit-tree", "-p", base, "-m", "Transport", tree);
    const ref = `refs/ce-work/${run.run_id}/${flags["unit-id"]}`;
    git(workspace, "update-ref", ref, commit);
    unit.transport = { base, tree, commit, ref, changed_paths: changed.split("\0").slice(0, -1) };
    unit.state = "integration-pending";
    saveRun(run);
  }
  answer("INTEGRATION_PENDING", { ...facts, transport: unit.transport });
}

function integrate(flags, check) {
  const { run, unit } = loadUnit(flags, "integration-pending", "preserved");
  const { repo } = run;
  requireClean(repo, unit.base);
  git(repo, "read-tree", "-m", "-u", unit.base, unit.transport.commit);
  let facts;
  try {
    facts = verify(run, check);
    git(repo, "commit", "--message", flags["commit-message"]);
  } catch (error) {
    git(repo, "reset", "--hard", unit.base);
    git(repo, "clean", "-ffd");
    unit.state = "preserved";
    saveRun(run);
    throw error;
  }
  git(repo, "worktree", "remove", "--force", unit.workspace);
  git(repo, "update-ref", "-d", unit.transport.ref);
  unit.state = "cleaned";
  saveRun(run);
  answer("UNIT_COMMITTED", { ...facts, canonical_commit: git(repo, "rev-parse", "HEAD") });
}

function verifyRun(flags, check) {
  const run = loadRun(flags);
  if (Object.values(run.units).some((unit) => unit.state !== "cleaned")) {
    throw new Refusal("BLOCKED", "a unit is unfinished");
  }
  const head = git(run.repo, "rev-parse", "HEAD");
  requireClean(run.repo, head);
  answer("RUN_VERIFIED", { ...verify(run, check), canonical_head: head });
}

function status(flags) {
  if (!flags["unit-id"]) return answer("STATUS", loadRun(flags));
  const { run, unit } = loadUnit(flags);
  answer("STATUS", { binding: run.binding, egress: run.egress, unit });
}

// The command line

const VERBS = {
  init: [init, "repo plan plan-digest binding-json egress-json"],
  prepare: [prepare, "unit-id base packet attempt-id"],
  start: [start, "unit-id attempt-id input-digest"],
  wait: [wait, "unit-id max-secs"],
  terminalize: [terminalize, "unit-id"],
  integrate: [integrate, "unit-id commit-message verification-summary"],
  "verify-run": [verifyRun, "verification-summary"],
  status: [status, "unit-id"],
};

function usageError(message) {
  console.error(message);
  process.exitCode = 2;
}

async function main([verb, ...args]) {
  if (verb === "job") return job(...args);
  if (!Object.hasOwn(VERBS, verb)) return usageError(`the verbs are ${Object.keys(VERBS)}`);
  const [act, own] = VERBS[verb];
  const names = ["run-id", ...own.split(" ")];
  if (args[0] === "--help") return console.log(`${verb} --${names.join(" --")}`);
  const options = Object.fromEntries(names.map((name) => [name, { type: "string" }]));
  try {
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    await act(values, positionals);
  } catch (error) {
    if (error.code?.startsWith("ERR_PARSE_ARGS")) return usageError(error.message);
    const { word = "REFUSED", facts, message } = error;
    answer(word, { reason: message, ...facts }, word === "UNREADABLE" ? 4 : 1);
  }
}

main(process.argv.slice(2));
