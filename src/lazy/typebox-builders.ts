// The builders that need none of TypeBox's type engine, which is nine tenths of it.
export {
  Any,
  Array,
  Boolean,
  Enum,
  Integer,
  Intersect,
  Literal,
  Null,
  Number,
  Object,
  Optional,
  String,
  Union,
  Unknown,
  Unsafe,
} from "typebox";
