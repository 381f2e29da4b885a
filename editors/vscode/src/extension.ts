import { window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

let client: LanguageClient | undefined;

export async function activate(): Promise<void> {
  const command = workspace.getConfiguration("caffelint").get<string>("path", "caffelint");
  // Other schemes hold old versions of a file, as in a diff, which must not be checked as part of the model.
  const documentSelector = [
    { scheme: "file", language: "prototxt" },
    { scheme: "untitled", language: "prototxt" },
    // Another extension may have claimed the file's language.
    { scheme: "file", pattern: "**/*.prototxt" },
  ];
  client = new LanguageClient("caffelint", { command, args: ["lsp"] }, { documentSelector });
  try {
    await client.start();
  } catch {
    client = undefined;
    void window.showErrorMessage(`Cannot start "${command}". Install caffelint, or set caffelint.path.`);
  }
}

export async function deactivate(): Promise<void> {
  await client?.stop();
}
