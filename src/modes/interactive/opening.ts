import type { ImageContent } from "../../ai/types/messages.ts";
import { offerFirstModel } from "./commands/index.ts";
import type { Screen } from "./screen.ts";

export interface OpeningOptions {
  initialMessage?: string;
  initialImages?: ImageContent[];
  /** Further prompts, each sent when the one before has completed. */
  initialMessages?: string[];
  /** Starts with the list of earlier sessions. */
  resume?: boolean;
}

/** Does what the command line asked for, once the screen is up. Prompts that are not reached go to the editor. */
export async function open(screen: Screen, options: OpeningOptions): Promise<void> {
  const { initialMessage, initialImages, initialMessages = [] } = options;
  if (options.resume) {
    const { resume } = await import("./commands/resume.ts");
    await resume(screen, "");
  }
  if (!screen.session.model) await offerFirstModel(screen);
  const prompts = [initialMessage ?? [], initialMessages].flat();
  let isCompleted = true;
  screen.session.subscribe((event) => {
    if (event.type === "agent_settled") isCompleted = event.result.status === "completed";
  });
  for (const [at, text] of prompts.entries()) {
    if (!isCompleted) return screen.editor.putBack(prompts.slice(at));
    screen.editor.remember(text);
    await screen.sender.prompt(text, "followUp", at === 0 ? initialImages : undefined);
  }
}
