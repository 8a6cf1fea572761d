import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { ImageContent } from "../../ai/types/messages.ts";
import { orElse, UsageError } from "../../base/errors.ts";
import { prepareImage } from "../../tools/read/image.ts";

export interface PromptInput {
  /** What the user typed, with each mention in its place. */
  text: string;
  /** The content of what was mentioned. */
  context: string;
  images: ImageContent[];
}

export async function readPrompt(blocks: ContentBlock[], autoResize: boolean): Promise<PromptInput> {
  const words: string[] = [];
  const files: string[] = [];
  const images: ImageContent[] = [];
  const addImage = async (data: string): Promise<void> => {
    images.push(await prepareImage(Buffer.from(data, "base64"), { autoResize }));
  };
  for (const block of blocks) {
    if (block.type === "text") words.push(block.text);
    else if (block.type === "image") await addImage(block.data);
    else if (block.type === "resource_link") words.push(nameOf(block.uri));
    else if (block.type === "resource") {
      const { resource } = block;
      const name = nameOf(resource.uri);
      words.push(name);
      if ("text" in resource) files.push(`<file name=${JSON.stringify(name)}>\n${resource.text}\n</file>`);
      else if (resource.mimeType?.startsWith("image/")) await addImage(resource.blob);
      else throw new UsageError(`${name} is neither text nor an image, so it cannot be embedded. Send a link to it.`);
    } else throw new UsageError(`A prompt cannot hold ${block.type}. Send text, images or resources.`);
  }
  const spaced = words.map((word, at) =>
    /\S/.test(words[at - 1]?.at(-1) ?? "") && /^\S/.test(word) ? ` ${word}` : word,
  );
  return { text: spaced.join(""), context: files.join("\n\n"), images };
}

/** The tools take paths. A fragment, as in `#L3:9`, says which lines are meant. */
function nameOf(uri: string): string {
  return orElse(() => fileURLToPath(uri) + new URL(uri).hash, uri);
}
