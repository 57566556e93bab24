/** Supplied by the build: `worker.ts` with all that it imports, as one script. */
declare module "glasshouse:worker-source" {
  const source: string;
  export default source;
}

/** The same for `worker-launcher.ts`. */
declare module "glasshouse:worker-launcher" {
  const source: string;
  export default source;
}
