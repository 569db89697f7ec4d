// Other assemblers use the same file names, so a file is claimed only by what it says.
import * as vscode from "vscode";
import { LANGUAGE, settings } from "./tool";

const FILE_NAME = /\.(s|asm|inc)$/i;
const KERNEL = [/^\s*\.kernel\s+\S/im, /^\s*\.end\s*(;|$)/im];
const OWN_STATEMENT =
  /^[ \t]*(\w+:[ \t]*)?((set|wait)_flag\s+\w+\s*,|pipe_barrier\s|copy_(gm|ub|l0c)_to_\w+|\.sync\s+auto|\.buffer\s+\w+\s*,\s*(ub|l1|l0[abc])\b)/im;

// Once a file has been switched, a later change of language is the user's own choice.
const switched = new Set<string>();

export async function detectLanguage(document: vscode.TextDocument): Promise<void> {
  const key = document.uri.toString();
  if (!settings().get("detectLanguage") || !FILE_NAME.test(document.uri.path)) return;
  if (switched.has(key)) return;
  const text = document.getText();
  if (KERNEL.every((pattern) => pattern.test(text)) || OWN_STATEMENT.test(text)) {
    switched.add(key);
    await vscode.languages.setTextDocumentLanguage(document, LANGUAGE);
  }
}

/** A change of language closes the document too, but leaves it among the open ones. */
export function forgetIfClosed(document: vscode.TextDocument): void {
  if (document.isClosed) switched.delete(document.uri.toString());
}
