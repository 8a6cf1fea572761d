import { type Emitter, GENERATED_NOTE } from "./model.ts";

/** This client takes its types straight from the table. Its values are copied, since the table holds the handlers. */
export const emitTypeScript: Emitter = ({ commands }) => {
  const rows = commands.map(({ type, order, stoppedBy, isRepeatable }) => {
    const fields = Object.entries({ order, stoppedBy, isRepeatable }).filter(([, value]) => value);
    return `  ["${type}", { ${fields.map(([name, value]) => `${name}: ${JSON.stringify(value)}`).join(", ")} }],`;
  });
  return {
    "src/client/http/command-traits.ts": `// ${GENERATED_NOTE}
import type { Ordering } from "../../protocol/order.ts";

export const COMMAND_TRAITS = new Map<string, Ordering & { isRepeatable?: true }>([
${rows.join("\n")}
]);
`,
  };
};
