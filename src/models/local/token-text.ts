// For the vocabularies of Llama 3 and SmolLM3, llama.cpp tidies text as if it were prose: it drops the space before
// `.`, `,`, `!` and `?`, which turns `bash ./run.sh` into `bash./run.sh`. The vocabulary itself has the exact bytes.
import type { Vocabulary } from "./llama-types.ts";

const CONTROL_TOKEN = 3;

/** A byte-level vocabulary writes a visible byte as itself, and the others as the characters from U+0100 on. */
const BYTES = Array.from({ length: 256 }, (_, byte) => byte);
const isVisible = (byte: number): boolean => (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte !== 0xad);
const BYTE_OF = new Map([
  ...BYTES.filter(isVisible).map((byte) => [String.fromCharCode(byte), byte] as const),
  ...BYTES.filter((byte) => !isVisible(byte)).map((byte, at) => [String.fromCharCode(0x100 + at), byte] as const),
]);

/** Gives the exact text of each chunk of one reply. A character may span chunks. */
export function exactText(vocabulary: Vocabulary | undefined): (chunk: { text: string; tokens: number[] }) => string {
  if (vocabulary?.model !== "gpt2") return ({ text }) => text;
  const decoder = new TextDecoder();
  return ({ tokens }) => {
    const pieces = tokens.map((token) =>
      vocabulary.token_type?.[token] === CONTROL_TOKEN ? "" : vocabulary.tokens[token],
    );
    const bytes = [...pieces.join("")].flatMap((character) => BYTE_OF.get(character) ?? [...Buffer.from(character)]);
    return decoder.decode(Uint8Array.from(bytes), { stream: true });
  };
}
