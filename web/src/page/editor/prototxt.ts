// Syntax highlighting and indentation for prototxt. The real parsing happens in the Rust library.

import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { tags } from "@lezer/highlight";

const TOKENS: [RegExp, string][] = [
  [/^#.*/, "comment"],
  [/^"(?:[^"\\]|\\.)*"?|^'(?:[^'\\]|\\.)*'?/, "string"],
  [/^[-+]?\.?\d(?:[eE][-+]|[\w.])*/, "number"],
  [/^\w+(?=\s*:?\s*[{<])/, "keyword"],
  [/^\w+(?=\s*:)/, "propertyName"],
  [/^\w+/, "atom"],
];

const language = StreamLanguage.define({
  startState: () => ({ depth: 0 }),
  token(stream, state) {
    if (stream.eatSpace()) return null;
    const token = TOKENS.find(([pattern]) => stream.match(pattern));
    if (token) return token[1];
    const mark = stream.next();
    if (mark === "{") state.depth++;
    if (mark === "}") state.depth = Math.max(0, state.depth - 1);
    return "punctuation";
  },
  indent: (state, textAfter, { unit }) => Math.max(0, state.depth - Number(textAfter.startsWith("}"))) * unit,
  languageData: { commentTokens: { line: "#" }, indentOnInput: /^\s*\}$/ },
});

const colours = HighlightStyle.define([
  { tag: tags.comment, class: "token-comment" },
  { tag: tags.string, class: "token-string" },
  { tag: [tags.number, tags.atom], class: "token-value" },
  { tag: tags.keyword, class: "token-block" },
  { tag: tags.punctuation, class: "token-mark" },
]);

export const prototxt = [language, syntaxHighlighting(colours)];
