import { aligned, comment, exported, goType, simplified, struct } from "./go-syntax.ts";
import type { EnumType, Field, NamedType, Protocol, RecordType, UnionType } from "./model.ts";

/** The declarations of the package `protocol`, which build on its decode.go. */
export function typesFile({ types, version }: Protocol): string[] {
  const writer = new TypeWriter(types);
  return [
    `// Version is that of the protocol which this package describes.\nconst Version = ${version}`,
    ...types.flatMap((type) => writer.declare(type)),
  ];
}

const docOf = ({ name, doc }: NamedType, lead: string): string =>
  comment([`${exported(name)} ${lead}`, doc].filter(Boolean).join(" "));

class TypeWriter {
  readonly #types: Map<string, NamedType>;
  readonly #events: Set<string>;

  constructor(types: NamedType[]) {
    this.#types = new Map(types.map((type) => [type.name, type]));
    this.#events = new Set(["Event", ...this.#descendants("Event")]);
  }

  declare(type: NamedType): string[] {
    if (type.kind === "enum") return this.#enum(type);
    return type.kind === "union" ? this.#union(type) : this.#record(type);
  }

  #descendants(name: string): string[] {
    const type = this.#types.get(name);
    return type?.kind === "union"
      ? type.members.flatMap((member) => [member.name, ...this.#descendants(member.name)])
      : [];
  }

  #isRecord = (name: string): boolean => this.#types.get(name)?.kind === "record";

  #enum(type: EnumType): string[] {
    const name = exported(type.name);
    const rows = type.values.map((value) => [name + exported(value), name, `= "${value}"`]);
    return [
      `${docOf(type, "is one of the constants below, or a later one.")}type ${name} string`,
      `const (\n${aligned(rows)})`,
    ];
  }

  #union(type: UnionType): string[] {
    const name = exported(type.name);
    const records = [...this.#descendants(type.name).filter(this.#isRecord).map(exported), "Unknown"];
    const own = ["EventType() string", "JSON() json.RawMessage", "keep(data []byte)"];
    const parents = this.#events.has(type.name) ? ["Event"] : [];
    const inherited = name === "Event" ? own : parents;
    const cases = type.members.map(({ value, name: member }) => {
      const decode = this.#isRecord(member) ? `member[${exported(member)}]` : `decode${exported(member)}`;
      return `\tcase "${value}":\n\t\treturn ${decode}(data)\n`;
    });
    const doc = docOf(type, `is one of ${records.map((record) => `[*${record}]`).join(", ")}.`);
    return [
      `${doc}type ${name} interface {\n${[...inherited, `is${name}()`].map((line) => `\t${line}\n`).join("")}}`,
      aligned(
        records.map((record) => [`func (*${record}) is${name}()`, "{}"]),
        "",
      ).trimEnd(),
      `func decode${name}(data []byte) ${name} {\n\ttag := tagOf(data, "${type.tag}")\n\tswitch tag {\n${cases.join("")}\t}\n\treturn unknown(tag, data)\n}`,
    ];
  }

  #record(type: RecordType): string[] {
    const name = exported(type.name);
    const fields = type.fields.filter((field) => field.type.kind !== "literal");
    const tags = type.fields.flatMap((field) =>
      field.type.kind === "literal" ? [[field.name, field.type.value]] : [],
    );
    const written = tags.map(([key, value]) => `"${key}":${JSON.stringify(value)}`).join(",");
    const isEvent = this.#events.has(type.name);
    const doc = docOf(type, written ? `is the record {${written}}.` : "is a record of the protocol.");
    return [
      doc + struct(name, fields, { embedded: isEvent ? "received" : undefined, isRecord: this.#isRecord }),
      isEvent ? `func (*${name}) EventType() string {\n\treturn "${Object.fromEntries(tags).type}"\n}` : "",
      written &&
        `func (r ${name}) MarshalJSON() ([]byte, error) {\n\ttype plain ${name}\n\treturn tagged(\`${written}\`, plain(r))\n}`,
      this.#unmarshal(name, fields),
    ].filter(Boolean);
  }

  #unmarshal(name: string, fields: Field[]): string {
    const read = fields
      .map((field) => ({ key: field.name, reader: this.#readerOf(field) }))
      .filter(({ reader }) => reader);
    if (read.length === 0) return "";
    const shadows = aligned(
      read.map(({ key }) => [exported(key), "reader", `\`json:"${key}"\``]),
      "\t\t",
    );
    return [
      `func (r *${name}) UnmarshalJSON(data []byte) error {\n\ttype plain ${name}`,
      `\treturn lenient(data, &struct {\n\t\t*plain\n${shadows}\t}{(*plain)(r), ${read.map(({ reader }) => reader).join(", ")}})\n}`,
    ].join("\n");
  }

  /** What fills a field that encoding/json cannot. */
  #readerOf({ name, type }: Field): string | undefined {
    const outer = simplified(type);
    const item = outer.kind === "array" ? outer.of : outer;
    if (item.kind !== "named") return undefined;
    const isUnion = this.#types.get(item.name)?.kind === "union";
    if (!isUnion && type.kind !== "either") return undefined;
    const decode = isUnion ? `decode${goType(item)}` : `plainMember[${goType(item)}]`;
    return `${outer.kind === "array" ? "many" : "one"}(&r.${exported(name)}, ${decode})`;
  }
}
