import { tex } from "@mdit/plugin-tex";
import katex from "katex";
import MarkdownIt from "markdown-it";
import { useMemo } from "preact/hooks";

// HTML in the text stays text, and so does a link that would run a script. A picture could tell
// another site who is reading.
const markdown = new MarkdownIt({ html: false }).disable("image").use(tex, {
  render: (source: string, displayMode: boolean, { bare }: { bare?: boolean }) =>
    katex.renderToString(source, {
      displayMode,
      output: bare ? "mathml" : "htmlAndMathml",
      throwOnError: false,
      strict: false,
      maxSize: 20,
    }),
});
markdown.renderer.rules.link_open = (tokens, place, options, _, renderer) => {
  tokens[place].attrPush(["target", "_blank"]);
  tokens[place].attrPush(["rel", "noopener noreferrer"]);
  return renderer.renderToken(tokens, place, options);
};

/** Markdown with mathematics. A `bare` one needs no style sheet or font. */
export function Prose({ text, bare, id }: { text: string; bare?: boolean; id?: string }) {
  const __html = useMemo(() => markdown.render(text, { bare }), [text]);
  // deno-lint-ignore react-no-danger
  return <div class="prose" id={id} dangerouslySetInnerHTML={{ __html }} />;
}
