// Finds and runs the command npu-emu.
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import * as vscode from "vscode";

export const LANGUAGE = "npu-asm";
const MOST_OUTPUT_BYTES = 1 << 26;

export interface Outcome {
  status: number | string; // a string, such as "ENOENT", if it could not be started
  stderr: string;
}

export function settings(): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration("npu-emu");
}

export function toolPath(): string {
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? "";
  return (settings().get<string>("path") || "npu-emu")
    .replace(/^~(?=\/)/, () => homedir())
    .replace("${workspaceFolder}", () => folder);
}

export function runTool(args: string[], cwd?: string, signal?: AbortSignal): Promise<Outcome> {
  return new Promise((resolve) => {
    const options = { cwd, signal, maxBuffer: MOST_OUTPUT_BYTES };
    const child = execFile(toolPath(), args, options, (error, _, stderr) => {
      resolve({ status: error ? (error.code ?? "killed") : 0, stderr });
    });
    child.stdin?.end();
  });
}

/** Tries a server with no input, and tells the user what is wrong if that fails. */
export async function canStart(command: "lsp" | "dap"): Promise<boolean> {
  // In a new checkout, the first run builds npu-emu.
  const progress = { location: vscode.ProgressLocation.Window, title: "Starting npu-emu" };
  const outcome = await vscode.window.withProgress(progress, () => runTool([command]));
  if (outcome.status !== 0) void showFailure(outcome);
  return outcome.status === 0;
}

export async function showFailure({ status, stderr }: Outcome): Promise<void> {
  const isMissing = status === "ENOENT" || status === "EACCES";
  const message = isMissing
    ? `npu-emu is not installed: "${toolPath()}" is not a program that can be run. ` +
      "Install npu-emu, or set npu-emu.path to the script npu-emu in your checkout."
    : `npu-emu failed: ${stderr.trim().slice(-600) || String(status)}`;
  const buttons = isMissing ? ["Set the Path"] : [];
  if (await vscode.window.showErrorMessage(message, ...buttons)) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "npu-emu.path");
  }
}
