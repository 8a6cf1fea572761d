import { Fragment, type VNode } from "preact";
import type { ToolOutput } from "../../src/view/items.ts";
import { escapeInvisible } from "../format.ts";

export function Images({ content }: Pick<ToolOutput, "content">): VNode {
  const images = content.filter((block) => block.type === "image");
  return (
    <>
      {images.map(({ mimeType, data }) => (
        <img class="attachment" alt="Attachment" src={`data:${mimeType};base64,${data}`} />
      ))}
    </>
  );
}

/** A call's arguments, with each text as the tool gets it and not in JSON's quotes. */
export function Arguments({ args }: { args: object }): VNode {
  return (
    <dl class="arguments">
      {Object.entries(args).map(([name, value]) => (
        <Fragment key={name}>
          <dt>{escapeInvisible(name)}</dt>
          <dd>{escapeInvisible(typeof value === "string" ? value : JSON.stringify(value, null, 2))}</dd>
        </Fragment>
      ))}
    </dl>
  );
}
