// Profiles the open kernel, and shows the page of `npu-emu profile --html` in a tab.
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import * as vscode from "vscode";
import type { LanguageServer, Launch } from "./server";
import { runTool, showFailure } from "./tool";

export async function showTimeline(server: LanguageServer): Promise<void> {
  const launch = await server.launchOfEditor();
  if (!launch) return;
  const name = basename(launch.program);
  const location = vscode.ProgressLocation.Notification;
  const page = await vscode.window.withProgress(
    { location, title: `Profiling ${name}`, cancellable: true },
    (_, cancellation) => profile(launch, cancellation),
  );
  if (!page) return;
  const panel = vscode.window.createWebviewPanel(
    "npu-emu",
    `Timeline of ${name}`,
    vscode.ViewColumn.Active,
    { enableScripts: true, retainContextWhenHidden: true, localResourceRoots: [] },
  );
  panel.webview.html = page;
}

async function profile(launch: Launch, cancellation: vscode.CancellationToken): Promise<string> {
  const aborter = new AbortController();
  cancellation.onCancellationRequested(() => {
    aborter.abort();
  });
  const folder = await mkdtemp(join(tmpdir(), "npu-emu-"));
  try {
    const file = join(folder, "timeline.html");
    const args = ["profile", launch.program, ...launch.args, "--html", file];
    const outcome = await runTool(args, launch.cwd, aborter.signal);
    // A kernel with findings ends with status 1, and still has a page.
    const page = await readFile(file, "utf8").catch(() => "");
    if (!page && !aborter.signal.aborted) void showFailure(outcome);
    return page;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
