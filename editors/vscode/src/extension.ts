// Starts npu-emu's language server and debug adapter. All that they know is in npu-emu itself.
import * as vscode from "vscode";
import { registerDebugger } from "./debugging";
import { detectLanguage, forgetIfClosed } from "./detection";
import { LanguageServer } from "./server";
import { showTimeline } from "./timeline";
import { LANGUAGE } from "./tool";

let server: LanguageServer | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const started = (server = new LanguageServer());
  const onOpen = (document: vscode.TextDocument): void => {
    if (document.languageId === LANGUAGE) void started.start();
    else void detectLanguage(document);
  };
  context.subscriptions.push(
    vscode.workspace.onDidOpenTextDocument(onOpen),
    // A new file is empty when it is opened, so it is looked at again when it is saved.
    vscode.workspace.onDidSaveTextDocument(onOpen),
    vscode.workspace.onDidCloseTextDocument(forgetIfClosed),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("npu-emu.path")) void started.restart();
      else if (change.affectsConfiguration("npu-emu")) void started.sendSettings();
    }),
    vscode.commands.registerCommand("npu-emu.restart", () => started.restart()),
    vscode.commands.registerCommand("npu-emu.showTimeline", () => showTimeline(started)),
    ...registerDebugger(started),
  );
  vscode.workspace.textDocuments.forEach(onOpen);
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}
