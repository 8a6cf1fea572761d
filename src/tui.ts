// The entry `pinion-agent/tui`: the terminal toolkit.
export {};
