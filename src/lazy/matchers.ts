// An entry of its own, which only those with a glob or an ignore file load.
export { default as ignore } from "ignore";
export { default as picomatch } from "picomatch";
export { globSync } from "tinyglobby";
