// The debug adapter, driven by VS Code's own test client. test_debug_adapter.py runs this.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { DebugClient } from "@vscode/debugadapter-testsupport";

const TOOL = process.env.NPU_EMU;
const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const TILES = inRepository("tests/debugger/kernels/tiles.s");
const CALLS = inRepository("tests/debugger/kernels/calls.s");
const FOLDER = mkdtempSync(join(tmpdir(), "npu-emu-"));
after(() => rmSync(FOLDER, { recursive: true }));

const lineOf = (path, text) =>
  readFileSync(path, "utf8").split("\n").findIndex((line) => line.includes(text)) + 1;

function kernel(name, text) {
  writeFileSync(join(FOLDER, name), text);
  return join(FOLDER, name);
}

class Session extends DebugClient {
  output = "";
  threadId = 1;

  static async open(context) {
    const session = new Session(TOOL, "dap", "npu-emu");
    session.defaultTimeout = 20_000;
    session.on("output", (event) => (session.output += event.body.output));
    await session.start();
    context.after(() => session.stop());
    return session;
  }

  static async atEntry(context, program, ...args) {
    const session = await Session.open(context);
    await session.launch({ program, args, stopOnEntry: true });
    assert.equal((await session.move("configurationDone")).reason, "entry");
    return session;
  }

  async ask(command, args) {
    return (await this.send(command, args)).body;
  }

  /** Sends a request, and gives the stop that follows, with its frames. */
  async move(command, args = {}) {
    const stopped = this.waitForEvent("stopped");
    await this.send(command, { threadId: this.threadId, ...args });
    const stop = (await stopped).body;
    this.threadId = stop.threadId;
    this.frames = (await this.ask("stackTrace", { threadId: stop.threadId })).stackFrames;
    return { ...stop, line: this.frames[0].line, names: this.frames.map((frame) => frame.name) };
  }

  async runToEnd(command = "continue") {
    const ended = Promise.all([this.waitForEvent("exited"), this.waitForEvent("terminated")]);
    await this.send(command, { threadId: this.threadId });
    return (await ended)[0].body.exitCode;
  }

  async breakAt(path, ...breakpoints) {
    return (await this.ask("setBreakpoints", { source: { path }, breakpoints })).breakpoints;
  }

  async children({ variablesReference }, page = {}) {
    const { variables } = await this.ask("variables", { variablesReference, ...page });
    return Object.fromEntries(variables.map((each) => [each.name, each]));
  }

  async scope(name) {
    const { scopes } = await this.ask("scopes", { frameId: this.frames[0].id });
    return scopes.find((each) => each.name === name);
  }

  async look(name) {
    return this.children(await this.scope(name));
  }

  async value(expression, context = "watch") {
    return (await this.ask("evaluate", { expression, context, frameId: this.frames[0].id })).result;
  }
}

test("it runs to a breakpoint, as the client's own scenario does it", async (context) => {
  const session = await Session.open(context);
  const line = lineOf(TILES, "vadd");
  await session.hitBreakpoint({ program: TILES, args: ["--random"] }, { path: TILES, line });
});

test("breakpoints sent before the launch wait for it", async (context) => {
  const session = await Session.open(context);
  await Promise.all([session.waitForEvent("initialized"), session.initializeRequest()]);
  assert.equal((await session.breakAt(TILES, { line: 13 }))[0].verified, false);
  await session.configurationDoneRequest();
  const changed = session.waitForEvent("breakpoint");
  const stop = await session.move("launch", { program: TILES, args: ["--random"] });
  assert.deepEqual([stop.reason, stop.line], ["breakpoint", 14]);
  assert.equal((await changed).body.breakpoint.line, 14);
});

test("conditions, scopes, watches, and going back", async (context) => {
  const session = await Session.atEntry(context, TILES, "--random", "x=random:2..2", "y=random:3..3");
  const line = lineOf(TILES, "copy_ub_to_gm");
  const set = await session.breakAt(
    TILES,
    { line, condition: "left <= 256" },
    { line, condition: "lfet" },
    { line: 999 },
  );
  assert.deepEqual(set.map((each) => each.verified), [true, false, false]);
  assert.match(set[1].message, /did you mean left/);
  assert.deepEqual((await session.move("continue")).hitBreakpointIds, [set[0].id]);

  const registers = await session.look("Registers");
  assert.equal(registers.left.value, "256");
  assert.match(registers.px.value, /<x\[256\]>$/);
  const { xs } = await session.look("Buffers");
  assert.deepEqual([xs.type, xs.indexedVariables], ["f16[128] in UB", 128]);
  assert.match(xs.value, /^\[5\.0, 5\.0, /);
  const { z } = await session.look("Tensors");
  const page = await session.children(z, { filter: "indexed", start: 255, count: 2 });
  const values = Object.values(page).map((each) => `${each.evaluateName} ${each.value}`);
  assert.deepEqual(values, ["z[255] 5.0", "z[256] undefined"]);
  assert.equal((await session.look("Pipes")).v.value, "idle");
  assert.match((await session.look("Flags"))["mte2 -> v 0"].value, /^down; sets 3, waits 3/);
  assert.equal((await session.look("Launch")).n.value, "512");
  assert.equal(await session.value("xs[1] * 2 + sizeof(xs)", "hover"), "266.0");
  await assert.rejects(session.value("nothing"), /nothing is not defined/);

  const memory = await session.ask("readMemory", { memoryReference: z.memoryReference, count: 2 });
  assert.equal(Buffer.from(memory.data, "base64").toString("hex"), "0045");
  const end = { memoryReference: z.memoryReference, offset: 1020, count: 10 };
  assert.equal((await session.ask("readMemory", end)).unreadableBytes, 6);

  for (let step = 0; step < 3; step++) await session.move("stepBack");
  assert.equal(session.frames[0].line, lineOf(TILES, "vadd"));
  assert.equal(await session.value("xs[0]"), "2.0");
  await session.move("continue");
  await session.move("continue");
  assert.equal(await session.value("left"), "128");
  await session.move("reverseContinue");
  assert.equal(await session.value("left"), "256");
  assert.equal((await session.move("reverseContinue")).reason, "entry");
  await session.breakAt(TILES);
  assert.equal(await session.runToEnd(), 0);
});

test("macros and calls are frames, which steps enter and leave", async (context) => {
  const session = await Session.atEntry(context, CALLS);
  const walk = [
    ["next", "li      turns", ["calls"]],
    ["next", "again:", ["calls"]],
    ["stepIn", "li      spare", ["macro scale", "calls"]],
    ["next", "twice   r", ["macro scale", "calls"]],
    ["stepBack", "li      spare", ["macro scale", "calls"]],
    ["next", "twice   r", ["macro scale", "calls"]],
    ["stepIn", "add     r", ["macro twice", "macro scale", "calls"]],
    ["stepOut", "mul     r", ["macro scale", "calls"]],
    ["stepOut", "call    outer", ["calls"]],
    ["stepBack", "again:", ["calls"]],
    ["next", "call    outer", ["calls"]],
    ["stepIn", "outer:", ["outer", "calls"]],
    ["next", "call    inner", ["outer", "calls"]],
    ["next", "mv      ra", ["outer", "calls"]],
    ["stepOut", "print", ["calls"]],
  ];
  for (const [command, text, names] of walk) {
    const stop = await session.move(command);
    assert.deepEqual([stop.reason, stop.line, stop.names], ["step", lineOf(CALLS, text), names]);
  }
  await session.breakAt(CALLS, { line: lineOf(CALLS, "add     r") });
  assert.deepEqual((await session.move("continue")).names, ["macro twice", "macro scale", "calls"]);
  assert.equal(session.output, "value 14\n");
  assert.equal(await session.value("spare"), "3");
});

test("instructions: the disassembly, steps and breakpoints", async (context) => {
  const session = await Session.atEntry(context, CALLS);
  const memoryReference = session.frames[0].instructionPointerReference;
  const around = { memoryReference, instructionOffset: -2, instructionCount: 50 };
  const { instructions } = await session.ask("disassemble", around);
  assert.equal(instructions.length, 50);
  assert.deepEqual([0, 1, 49].map((at) => instructions[at].presentationHint), Array(3).fill("invalid"));
  assert.match(instructions[2].instruction, /^li\s+value, 1$/);
  assert.equal(instructions[4].symbol, "again");
  const breakpoints = [{ instructionReference: instructions[5].address }];
  await session.ask("setInstructionBreakpoints", { breakpoints });
  assert.equal((await session.move("continue")).reason, "instruction breakpoint");
  for (const [command, at] of [["next", 6], ["stepBack", 5], ["stepBack", 4]]) {
    await session.move(command, { granularity: "instruction" });
    assert.equal(session.frames[0].instructionPointerReference, instructions[at].address);
  }
  await session.ask("setInstructionBreakpoints", { breakpoints: [] });
  await session.ask("setFunctionBreakpoints", { breakpoints: [{ name: "inner" }] });
  assert.deepEqual((await session.move("continue")).names, ["inner", "outer", "calls"]);
});

test("data breakpoints, on a register and on an element", async (context) => {
  const session = await Session.atEntry(context, TILES, "--random");
  const watch = async ({ variablesReference }, name, condition) => {
    const { dataId } = await session.ask("dataBreakpointInfo", { variablesReference, name });
    await session.ask("setDataBreakpoints", { breakpoints: [{ dataId, condition }] });
    return session.move("continue");
  };
  const stop = await watch(await session.scope("Registers"), "left", "left == 384");
  assert.deepEqual([stop.reason, stop.line], ["data breakpoint", lineOf(TILES, "bgt")]);
  const written = await watch((await session.look("Tensors")).z, "[300]");
  assert.equal(written.line, lineOf(TILES, "copy_ub_to_gm") + 1);
  assert.match(session.output, /z\[300\] went from undefined to /);
  const { variablesReference } = await session.scope("Pipes");
  const info = await session.ask("dataBreakpointInfo", { variablesReference, name: "v" });
  assert.equal(info.dataId, null);
});

test("a finding is an exception, unless its filter is off", async (context) => {
  const session = await Session.atEntry(context, TILES, "--random", "-D", "RACY=1");
  const stop = await session.move("continue");
  assert.deepEqual([stop.reason, stop.line], ["exception", lineOf(TILES, "copy_ub_to_gm")]);
  const info = await session.ask("exceptionInfo", { threadId: stop.threadId });
  assert.equal(info.exceptionId, "race");
  assert.match(info.details.stackTrace, new RegExp(`tiles.s:${lineOf(TILES, "tile:")}: `));
  await session.move("reverseContinue");
  await session.ask("setExceptionBreakpoints", { filters: [] });
  assert.equal(await session.runToEnd(), 1);
});

test("a deadlock stops at the end, where the console explains it", async (context) => {
  const path = kernel("死锁 1.s", "\ufeff.kernel k\r\nwait_flag v, m, 0\r\nhalt\r\n.end\r\n");
  const session = await Session.atEntry(context, path);
  assert.equal(session.frames[0].source.path, path);
  assert.equal((await session.move("continue")).description, "deadlock");
  assert.match(await session.value("why", "repl"), /which no set_flag names/);
  assert.equal(await session.runToEnd(), 1);
});

test("the console takes the debugger's commands, and expressions", async (context) => {
  const session = await Session.atEntry(context, TILES, "--random");
  const say = (expression) => session.move("evaluate", { expression, context: "repl" });
  assert.equal((await say("until 22")).line, 22);
  await say("tick 2");
  assert.match(await session.value("why v", "repl"), /mte2 is running copy_gm_to_ub of line 18/);
  assert.match(await session.value("who z[7]", "repl"), /tiles.s:27/);
  const queue = await session.children((await session.look("Pipes")).mte2);
  assert.match(queue["[0]"].value, /^copy_gm_to_ub/);
  assert.equal(await session.value("n", "repl"), "512");
  await assert.rejects(session.value("tick 1 +", "repl"), /cannot read/);
  assert.equal((await say("goto end")).description, "the end of the run");
  assert.equal((await session.move("stepBack")).reason, "step");
});

test("cores are threads, and a large array comes in pages of rows", async (context) => {
  const args = ["--random", "--chip", "910b", "M=512", "N=512", "K=256"];
  const session = await Session.atEntry(context, inRepository("programs/matmul_gelu.s"), ...args);
  await session.move("evaluate", { expression: "step 5", context: "repl" });
  const { threads } = await session.ask("threads");
  assert.deepEqual(threads.slice(0, 2).map((each) => each.name.split(":")[0]), [
    "core 0 (cube)",
    "core 1 (vector)",
  ]);
  for (const [thread, memory] of [[threads[0], "L1"], [threads[1], "UB"]]) {
    assert.equal((await session.move("next", { threadId: thread.id })).threadId, thread.id);
    const types = Object.values(await session.look("Buffers")).map((each) => each.type).join();
    assert.deepEqual(["L1", "UB"].filter((each) => types.includes(`in ${each}`)), [memory]);
  }
  const { a } = await session.look("Tensors");
  assert.equal(a.indexedVariables, 512);
  const rows = await session.children(a, { filter: "indexed", start: 500, count: 100 });
  assert.equal(Object.keys(rows).length, 12);
  const row = await session.children(rows["[511]"], { start: 255, count: 1 });
  assert.equal(row["[255]"].value, await session.value("a[-1, -1]"));
});

test("an endless run takes a pause, and a breakpoint while it runs", async (context) => {
  const path = kernel("spin.s", ".kernel k\nspin: add x5, x5, 1\nj spin\n.end\n");
  const session = await Session.atEntry(context, path, "--max-cycles", "1e14");
  await session.continueRequest({ threadId: 1 });
  assert.equal((await session.ask("threads")).threads.length, 1);
  assert.equal((await session.move("pause")).reason, "pause");
  await session.continueRequest({ threadId: 1 });
  const breakpoints = [{ line: 3 }];
  const stop = await session.move("setBreakpoints", { source: { path }, breakpoints });
  assert.deepEqual([stop.reason, stop.line], ["breakpoint", 3]);
});

test("generated code: origins are frames and take breakpoints", async (context) => {
  const model = kernel("model.py", "x = load()\nz = abs(x)\n");
  const head = ".kernel k\n.sync auto\n.in x, f16[16]\n.buffer xs, ub, f16[16]\n";
  const load = '.loc "model.py", 1\ncopy_gm_to_ub xs, x, 32\n';
  const path = kernel("made.s", `${head}${load}.loc "model.py", 2, 5\nvabs.f16 xs, xs, count=16\nhalt\n.end`);
  const session = await Session.atEntry(context, path, "--random");
  assert.equal((await session.breakAt(model, { line: 2 }))[0].verified, true);
  assert.equal((await session.move("continue")).line, 8);
  const { name, source, line, column } = session.frames[1];
  assert.deepEqual([name, source.path, line, column], ["origin of k", model, 2, 5]);
  const memoryReference = session.frames[0].instructionPointerReference;
  const { instructions } = await session.ask("disassemble", { memoryReference, instructionCount: 1 });
  assert.match(instructions[0].instruction, /^wait_flag .*sync auto: orders line 8 after line 6/);
  assert.equal((await session.move("next")).line, 9);
});

test("a trace opens without its source, which the adapter then serves", async (context) => {
  copyFileSync(TILES, join(FOLDER, "gone.s"));
  execFileSync(TOOL, ["run", "gone.s", "--random", "--trace", "run.trace"], { cwd: FOLDER });
  rmSync(join(FOLDER, "gone.s"));
  const session = await Session.open(context);
  await session.launch({ program: "run.trace", cwd: FOLDER, stopOnEntry: true });
  await session.move("configurationDone");
  const { source } = session.frames[0];
  const { content } = await session.ask("source", { source, sourceReference: source.sourceReference });
  assert.equal(content, readFileSync(TILES, "utf8"));
  await session.ask("setBreakpoints", { source, breakpoints: [{ line: 22 }] });
  assert.equal((await session.move("continue")).line, 22);
});

test("a launch that fails says why, and another may follow", async (context) => {
  const session = await Session.open(context);
  await session.initializeRequest();
  const broken = kernel("broken.s", ".kernel k\nvad x5\n.end\n");
  const failures = [
    [{}, /'program' must be a string/],
    [{ program: join(FOLDER, "absent.s") }, /cannot read .*absent\.s/],
    [{ program: broken }, /broken\.s:2: .*vad/],
    [{ program: TILES }, /--random/],
    [{ program: TILES, args: ["--rnadom"] }, /did you mean --random/],
    [{ program: TILES, args: [1] }, /list of strings/],
    [{ program: TILES, cwd: join(FOLDER, "absent") }, /cannot work in the folder/],
  ];
  for (const [args, message] of failures) await assert.rejects(session.launchRequest(args), message);
  await session.launchRequest({ program: CALLS, args: ["--json"], noDebug: true });
  await session.breakAt(CALLS, { line: 17 });
  assert.equal(await session.runToEnd("configurationDone"), 0);
  assert.match(session.output, /--json has no effect.*value 2042\ncalls finished after/s);
});
