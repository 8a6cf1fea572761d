// Prints the manual's samples in one client's language as one source file, for .ci/clients to type-check.
import { samplesIn } from "./pages.mjs";

const indented = (text) => text.replace(/^(?=.)/gm, "    ");

const WRAPPERS = {
  // Each sample is inside the one before it, so it sees that one's names and may reuse them.
  python: (samples) =>
    `from pinion_agent import AsyncPinion\n\n${samples.reduceRight(
      (inner, { code, where }) => `async def sample() -> None:  # ${where}\n${indented(`${code}\n\n${inner}`)}`,
      "",
    )}`,

  go(samples) {
    const functions = samples.map(({ code, where }) => {
      const names = [...code.matchAll(/^(\w[\w, ]*) :=/gm)].flatMap(([, list]) => list.split(", "));
      const uses = names.map((name) => `_ = ${name}`).join("\n");
      return `// ${where}\nfunc _(ctx context.Context, agent *pinion.Client) error {\n{\n${code}\n${uses}\n}\nreturn nil\n}`;
    });
    return `package samples\n\nimport ("context"; "fmt"; "pinion"; "pinion/protocol")\n\n${functions.join("\n\n")}`;
  },

  java(samples) {
    const methods = samples.map(
      ({ code, where }, at) => `// ${where}\nvoid sample${at}() throws Exception {\n${code}\n}`,
    );
    const imports = "import dev.pinion.*;\nimport dev.pinion.Protocol.*;\nimport java.util.List;";
    return `${imports}\n\nclass Samples {\nPinion agent;\n\n${methods.join("\n\n")}\n}`;
  },
};

const language = process.argv[2];
console.log(WRAPPERS[language](samplesIn(language)));
