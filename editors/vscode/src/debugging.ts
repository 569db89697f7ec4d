// Starts the debug adapter, and fills in a launch where there is no launch.json.
import { dirname, isAbsolute } from "node:path";
import * as vscode from "vscode";
import type { LanguageServer } from "./server";
import { canStart, LANGUAGE, toolPath } from "./tool";

const TYPE = "npu-emu";
// A name with its indices, as in xs[slot, 3], so that a hover shows that element.
const INDEXED_NAME = /[\p{L}_][\p{L}\p{N}_]*(\[[^[\]]*\])?/u;

export function registerDebugger(server: LanguageServer): vscode.Disposable[] {
  return [
    vscode.debug.registerDebugConfigurationProvider(TYPE, {
      async resolveDebugConfiguration(_, given: Partial<vscode.DebugConfiguration>) {
        if (!(await canStart("dap"))) return undefined;
        if (given.request) return given as vscode.DebugConfiguration;
        const launch = await server.launchOfEditor();
        // With no breakpoint, the kernel would be over before the user saw anything.
        const stopOnEntry = !vscode.debug.breakpoints.some((each) => each.enabled);
        const name = "Debug this kernel";
        return launch && { ...given, ...launch, type: TYPE, request: "launch", name, stopOnEntry };
      },
      resolveDebugConfigurationWithSubstitutedVariables(folder, config) {
        const program = String(config.program);
        config.cwd ??= folder?.uri.fsPath ?? (isAbsolute(program) ? dirname(program) : undefined);
        return config;
      },
    }),
    vscode.debug.registerDebugAdapterDescriptorFactory(TYPE, {
      createDebugAdapterDescriptor: () => new vscode.DebugAdapterExecutable(toolPath(), ["dap"]),
    }),
    vscode.languages.registerEvaluatableExpressionProvider(LANGUAGE, { provideEvaluatableExpression }),
  ];
}

function provideEvaluatableExpression(
  document: vscode.TextDocument,
  position: vscode.Position,
): vscode.EvaluatableExpression | undefined {
  const word = document.getWordRangeAtPosition(position);
  if (!word) return undefined;
  const match = INDEXED_NAME.exec(document.lineAt(position).text.slice(word.start.character));
  if (match?.index !== 0) return undefined;
  return new vscode.EvaluatableExpression(word.with({ end: word.start.translate(0, match[0].length) }));
}
