/** `any`, for the places in public types where programs written for Pi read a value without a cast. */
// biome-ignore lint/suspicious/noExplicitAny: see above
export type Loose = any;
