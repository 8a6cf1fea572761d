import { Fragment, type VNode } from "preact";
import { revealed } from "../format.ts";
import type { Content } from "../state/items.ts";

export function Images({ content }: { content: Content }): VNode {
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
          <dt>{revealed(name)}</dt>
          <dd>{revealed(typeof value === "string" ? value : JSON.stringify(value, null, 2))}</dd>
        </Fragment>
      ))}
    </dl>
  );
}
