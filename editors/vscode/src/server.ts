// The language server's life: it starts with the first kernel that is opened.
import { parse } from "node:path";
import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";
import { canStart, LANGUAGE, settings, toolPath } from "./tool";

export interface Launch {
  program: string;
  args: string[];
  cwd: string;
}

export class LanguageServer {
  private client: Promise<LanguageClient | undefined> | undefined;

  start(): Promise<LanguageClient | undefined> {
    return (this.client ??= startClient());
  }

  async stop(): Promise<void> {
    const stopping = this.client;
    this.client = undefined;
    await (await stopping)?.dispose();
  }

  async sendSettings(): Promise<void> {
    const change = { settings: { "npu-emu": settings() } };
    await (await this.client)?.sendNotification("workspace/didChangeConfiguration", change);
  }

  async restart(): Promise<void> {
    await this.stop();
    if (vscode.workspace.textDocuments.some((each) => each.languageId === LANGUAGE)) {
      await this.start();
    }
  }

  /** Saves the open kernel, and says how to run it as the server does on save. */
  async launchOfEditor(): Promise<Launch | undefined> {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document.languageId !== LANGUAGE || editor.document.isUntitled) {
      void vscode.window.showInformationMessage("First open a kernel, and save it in a file.");
      return undefined;
    }
    const { document, selection } = editor;
    if (document.isDirty) await document.save();
    const client = await this.start();
    const place = client?.code2ProtocolConverter.asTextDocumentPositionParams(
      document,
      selection.active,
    );
    const args = await client?.sendRequest<string[]>("npu-emu/runArguments", place);
    const { dir, base } = parse(document.fileName);
    const program = base.startsWith("-") ? `./${base}` : base;
    return { program, args: args ?? ["--random"], cwd: dir };
  }
}

async function startClient(): Promise<LanguageClient | undefined> {
  const command = toolPath();
  if (!(await canStart("lsp"))) return undefined;
  const client = new LanguageClient(
    "npu-emu",
    "npu-emu",
    { command, args: ["lsp"] },
    {
      documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: LANGUAGE })),
      initializationOptions: () => settings(),
      synchronize: { fileEvents: vscode.workspace.createFileSystemWatcher("**/*.{s,inc}") },
    },
  );
  await client.start();
  return client;
}
