export { getNodeValue, parseTree, printParseErrorCode, visit } from "jsonc-parser";
