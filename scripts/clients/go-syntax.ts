// Go as gofmt would write it, so that the drift test needs no Go.
import type { Field, TypeRef } from "./model.ts";

const INITIALISMS = /^(Id|Ui|Url|Api|Html|Ok)$/;
const SCALARS = { string: "string", integer: "int64", number: "float64", boolean: "bool", any: "json.RawMessage" };

export function exported(name: string): string {
  return name
    .split(/[_-]|(?=[A-Z])/)
    .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
    .map((word) => (INITIALISMS.test(word) ? word.toUpperCase() : word))
    .join("");
}

export function comment(text: string | undefined, indent = ""): string {
  const lines = text?.replaceAll("`", '"').match(/\S.{0,110}(?= |$)/g) ?? [];
  return lines.map((line) => `${indent}// ${line}\n`).join("");
}

/** Content that is a string or one kind of list is always that list in Go. */
export function simplified(type: TypeRef): TypeRef {
  if (type.kind !== "either") return type;
  const [first, list, ...others] = type.of;
  return first?.kind === "string" && list?.kind === "array" && others.length === 0 ? list : { kind: "any" };
}

export function goType(type: TypeRef, prefix = ""): string {
  switch (type.kind) {
    case "named":
      return prefix + exported(type.name);
    case "array":
      return `[]${goType(type.of, prefix)}`;
    case "map":
      return type.of.kind === "any" ? SCALARS.any : `map[string]${goType(type.of, prefix)}`;
    case "nullable":
      return `*${goType(type.of, prefix)}`;
    case "either":
      return goType(simplified(type), prefix);
    case "literal":
      return typeof type.value === "string" ? SCALARS.string : SCALARS.boolean;
    default:
      return SCALARS[type.kind];
  }
}

/** Lines of cells, in columns. A comment, which comes as a string, begins a new set of columns. */
export function aligned(rows: (string | string[])[], indent = "\t"): string {
  const blocks: string[][][] = [[]];
  const texts = rows.map((row) => {
    if (typeof row === "string") blocks.push([]);
    else blocks.at(-1)?.push(row);
    return { row, block: blocks.at(-1) ?? [] };
  });
  return texts
    .map(({ row, block }) => {
      if (typeof row === "string") return row;
      const cells = row.map((cell, column) =>
        cell.padEnd(Math.max(...block.map((other) => other[column]?.length ?? 0))),
      );
      return `${indent}${cells.join(" ").trimEnd()}\n`;
    })
    .join("");
}

interface StructOptions {
  embedded?: string;
  /** Otherwise an optional number is a pointer, since an exit code of 0 is not a missing one. */
  zeroIsAbsent?: boolean;
  isRecord?: (name: string) => boolean;
}

export function struct(name: string, fields: Field[], { embedded, zeroIsAbsent, isRecord }: StructOptions): string {
  const rows = fields.flatMap(({ name: key, type, optional, doc }) => {
    const isNumber = type.kind === "integer" || type.kind === "number";
    const isPointer = optional && (isNumber ? !zeroIsAbsent : type.kind === "named" && isRecord?.(type.name));
    const row = [
      exported(key),
      (isPointer ? "*" : "") + goType(type),
      `\`json:"${key}${optional ? ",omitempty" : ""}"\``,
    ];
    return doc ? [comment(doc, "\t"), row] : [row];
  });
  return `type ${name} struct {\n${aligned(embedded ? [`\t${embedded}\n`, ...rows] : rows)}}`;
}
